"""A throwaway PostgreSQL server, on a private socket."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

PASSWORD = "hunter2-secret"


class Postgres:
    def __init__(self):
        # Not under pytest's folder: a socket's path must be short, and the server is never root.
        self.folder = Path(tempfile.mkdtemp(prefix="pg"))
        self._user = "nobody" if os.geteuid() == 0 else None
        self._names = (f"lane{n}" for n in itertools.count())
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-N", "-U", "lane", "-A", "password", "--pwfile", "password", "data")
        self.start()

    def start(self):
        options = f"-k {self.folder} -c listen_addresses= -c fsync=off"
        self._run("pg_ctl", "-D", "data", "-w", "-l", "log", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "-D", "data", "-w", "-m", "immediate", "stop")

    def database(self):
        """The URL of a new, empty database."""
        name = next(self._names)
        self.sql(f"CREATE DATABASE {name}")
        return self._url(name)

    def sql(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def drop_connections(self):
        others = "pid <> pg_backend_pid() AND backend_type = 'client backend'"
        self.sql(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def _url(self, name):
        return f"postgresql://lane:{PASSWORD}@/{name}?host={self.folder}"

    def _run(self, program, *arguments):
        # pg_ctl and initdb must come from one installation.
        command = [Path(shutil.which("postgres")).resolve().with_name(program), *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
