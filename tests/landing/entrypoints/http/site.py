"""A project's real server, on a free port of loopback."""

import json
from contextlib import ExitStack

import httpx

from landing.admin import tokens
from landing.entrypoints.http.server import WebServer
from landing.wiring import open_lane

OUTSIDE_SUPERVISOR = "\n[deploy]\nprobation = 0\n"


class Site:
    def __init__(self, project, **options):
        self.project, self._stack = project, ExitStack()
        self.lane = self._stack.enter_context(open_lane(project.path))
        self.server = self._stack.enter_context(WebServer(self.lane, **options))
        self.url = self.server.url
        client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.client = self._stack.enter_context(client)

    def token(self, role):
        return tokens.token(self.project.lane, role)

    def signed(self, role):
        return {"Authorization": f"Bearer {self.token(role)}"} if role else {}

    def get(self, url, /, role=None, **query):
        return self.client.get(url, params=query, headers=self.signed(role))

    def post(self, url, role, body=None, **query):
        return self.client.post(url, json=body, params=query, headers=self.signed(role))

    def close(self):
        self._stack.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def refused(reply):
    """An error's status and code. Every error must give a cause and a next step."""
    error = reply.json()["error"]
    assert error["message"]
    assert error["next"]
    return reply.status_code, error["code"]


def sent_events(lines):
    """The id and the data of each server-sent event."""
    fields = {}
    for line in lines:
        name, _, value = line.partition(": ")
        if name:
            fields[name] = value
        elif "data" in fields:
            yield int(fields["id"]), json.loads(fields.pop("data"))
