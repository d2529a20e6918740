import socket
import stat

import pytest

from landing.admin.tokens import ROLES
from landing.entrypoints.http import server
from landing.entrypoints.http.access import is_loopback
from landing.entrypoints.http.replies import LARGEST_BODY
from tests.landing.entrypoints.http.site import refused, sent_events

RIGHTS = {
    "/api/landings": {"agent", "operator"},
    "/api/proposals": {"agent", "operator"},
    "/api/landings/{id}/cancel": {"agent", "operator"},
    "/api/landings/{id}/retry": {"agent", "operator"},
    "/api/landings/{id}/revert": {"agent", "operator"},
    "/api/landings/{id}/approve": {"operator"},
    "/api/landings/{id}/reject": {"operator"},
    "/api/jobs/{id}/approve": {"operator"},
    "/api/jobs/{id}/resume": {"agent", "operator"},
    "/api/jobs/{id}/cancel": {"agent", "operator"},
    "/api/pause": {"operator"},
    "/api/resume": {"operator"},
    "/api/landings/{id}/override": {"operator"},
    "/api/deploys/next": {"supervisor"},
    "/api/deploys/{id}/release": {"supervisor"},
    "/api/deploys/{id}/report": {"supervisor"},
    "/api/deploys/request": {"supervisor", "operator"},
    "/api/deploys/rollback": {"supervisor", "operator"},
    "/api/deploys/undo": {"operator"},
    "/api/deploys/{id}/resolve": {"operator"},
}


def paths(site, method):
    return [
        path for path, has in site.get("/openapi.json").json()["paths"].items() if method in has
    ]


def test_every_write_needs_a_token_and_each_role_has_only_its_rights(site):
    found = {}
    for path in paths(site, "post"):
        url = path.format(id=1)
        assert refused(site.post(url, None)) == (401, "token-needed")
        found[path] = {role for role in ROLES if site.post(url, role).status_code != 403}

    assert found == RIGHTS


def test_a_wrong_or_empty_token_is_no_token(project, site):
    site.token("agent")  # The operator's does not exist yet.
    for offered in (b"Bearer", b"Bearer wrong", b"Bearer \xe9", b"Basic abc"):
        reply = site.client.post("/api/pause", headers={"Authorization": offered})
        assert refused(reply) == (401, "token-needed")
        assert reply.headers["www-authenticate"] == "Bearer"
    assert not project.status().paused


def test_off_loopback_reads_need_a_token_too(project, serve, monkeypatch):
    project.start("")
    monkeypatch.setattr(server, "is_loopback", lambda address: False)  # It still binds loopback.
    site = serve()

    statuses = {path: site.get(path.format(id=1)).status_code for path in paths(site, "get")}

    assert {path for path in statuses if statuses[path] != 401} == {"/healthz", "/api/session"}
    assert site.get("/api/session").json()["repository"] is None
    assert {site.get("/api/status", role).status_code for role in ROLES} == {200}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "localhost.example.invalid", ""])
def test_what_is_not_loopback(host):
    assert not is_loopback(host)


def test_a_read_by_another_name_or_through_a_proxy_needs_a_token(site):
    def status(**headers):
        return site.client.get("/api/status", headers=headers).status_code

    assert [status(Host=host) for host in ("localhost:1", "127.0.0.1", "[::1]:1")] == [200] * 3
    assert status(Host="lane.example.invalid") == 401
    assert status(**{"X-Forwarded-For": "192.0.2.1"}) == 401
    assert status(Host="lane.example.invalid", **site.signed("agent")) == 200


def test_another_site_can_neither_read_nor_write_even_with_a_token(project, site):
    for mark in (
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        for method, url in (
            ("GET", "/api/status"),
            ("POST", "/api/pause"),
            ("OPTIONS", "/api/pause"),
        ):
            reply = site.client.request(method, url, headers=mark | site.signed("operator"))
            assert refused(reply) == (403, "cross-site")
            assert "access-control-allow-origin" not in reply.headers
    assert not project.status().paused

    linked_to = site.client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert linked_to.status_code == 200
    assert "frame-ancestors 'none'" in linked_to.headers["content-security-policy"]


@pytest.mark.parametrize("url", ["/api/landings", "/api/proposals"])
def test_a_body_past_the_limit_is_refused_whether_or_not_its_length_is_declared(site, url):
    body = b" " * (LARGEST_BODY + 1)
    for content in (body, iter([body])):
        reply = site.client.post(url, content=content, headers=site.signed("agent"))
        assert refused(reply) == (413, "body-too-large")


def test_a_token_is_private_and_lasts_until_it_is_rotated(project, serve):
    project.start("")
    site = serve(private=True)
    old = project.cli("token", "agent").out.strip()
    assert project.cli("token", "agent", "--json").json == {"role": "agent", "token": old}
    assert stat.S_IMODE((project.home / "tokens/agent").stat().st_mode) == 0o600

    signed = {"Authorization": f"Bearer {old}"}
    with site.client.stream("GET", "/api/events?after=now", headers=signed) as stream:
        assert stream.status_code == 200
        project.cli("token", "agent", "--rotate")
        assert list(sent_events(stream.iter_lines())) == []

    assert site.client.get("/api/status", headers=signed).status_code == 401
    assert site.get("/api/status", "agent").status_code == 200


def test_an_agent_can_read_only_its_own_token_and_cannot_serve(project, monkeypatch):
    project.start("")
    monkeypatch.setenv("LANDING_ROLE", "agent")

    assert project.cli("token", "agent").code == 0
    for call in ("token operator", "token supervisor", "token agent --rotate"):
        assert project.cli(*call.split(), "--json").error == "operator-only"
    for command in ("serve", "up"):
        assert project.cli(command, "--port", 0, "--json").error == "operator-only"


def test_a_port_in_use_is_explained(project):
    project.start("")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for command in ("serve", "up"):
            reply = project.cli(command, "--port", taken.getsockname()[1], "--json")
            assert (reply.code, reply.error) == (2, "port-in-use")
