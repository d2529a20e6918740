"""What `[deploy]` refuses, and in which words."""

import pytest

from landing.policy.tables import InvalidPolicyError, parse_policy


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
