"""What `[deploy]` refuses, and in which words."""

import pytest

from deploy.model.spec import ReleaseSpec
from eventstore import codec
from landing.policy.tables import InvalidPolicyError, parse_policy
from landing.rollout.rules.effects import release_spec


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('command = "a"\nrestart = "b"', "not both"),
        ('stop = "b"', "goes with `restart`"),
        ('restart = "b"\nmigrate = "m"', "need the process stopped"),
        ('shared = ["d/"]\nsnapshot = ["d/"]', "need the process stopped"),
        ('restart = "b"\nready = { notify = true }', "needs `command`"),
        ('reload = { signal = "HUP" }', "needs `command`"),
        ('command = "a"\nreload = { signal = "KILL" }', "can handle"),
        ('listen = "[::1]:80"', "needs `command`"),
        ('command = "a"\nlisten = "8080"', "host:port"),
        ('command = "a"\nlisten = "http://localhost:80"', "host:port"),
        ("ready = {}", "exactly one of"),
        ('ready = { http = "http://localhost/", run = "true" }', "exactly one of"),
        ('ready = { http = "localhost:8080" }', "must be a URL"),
        ('ready = { http = "http://localhost:eighty/" }', "Port"),
        ('ready = { http = "http://localhost/a b" }', "percent-encoded"),
        ('shared = ["../data"]', "inside the repository"),
        ('shared = ["/data"]', "inside the repository"),
        ('shared = ["."]', "inside the repository"),
        ('shared = ["*.db"]', "not a glob"),
        ('shared = ["data/", "data/x"]', "inside another"),
        ('command = "a"\nshared = ["data/"]\nsnapshot = ["database"]', "not under a `shared`"),
        ('command = "node {release}/main.js"', "never passes through sh"),
        ("probation = nan", "probation"),
        ("keep = 1", "keep"),
        ("probaton = 3", "probation"),
    ],
)
def test_a_table_that_cannot_work_is_refused_with_the_reason(table, complaint):
    with pytest.raises(InvalidPolicyError, match=complaint):
        parse_policy(f"[deploy]\n{table}\n".encode())


def test_spellings_of_a_path_or_a_signal_mean_the_same():
    def parsed(shared, signal):
        table = f'command = "a"\nshared = ["{shared}"]\nreload = {{ signal = "{signal}" }}'
        return parse_policy(f"[deploy]\n{table}\n".encode()).deploy

    assert parsed("./var//data/", "hup") == parsed("var/data/", "SIGHUP")


def test_a_stored_spec_comes_back_as_it_was():
    policy = b"""
        [deploy]
        command = ["a", "b"]
        env = { A = "b" }
        build = [["c"], "d"]
        ready = { run = ["e"] }
        [[setup]]
        run = ["f"]
    """
    spec = release_spec(parse_policy(policy))

    assert codec.loads(ReleaseSpec, codec.dumps(spec)) == spec


def test_a_stored_spec_is_read_though_no_policy_could_say_it_today():
    settings = {"keep": 1, "stop": "alone", "gone": 1, "ready": {"http": "ftp:", "gone": 2}}

    spec = ReleaseSpec.model_validate({"settings": settings, "setup": [{"run": "", "gone": 3}]})

    assert (spec.settings.keep, spec.settings.ready.http, spec.setup[0].run) == (1, "ftp:", "")
    assert spec.but(interpreter="python").settings.probation == 30
