"""A real PostgreSQL server on loopback, from the `initdb` and `pg_ctl` on PATH."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

# PostgreSQL refuses to run as root.
OWNER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


class Postgres:
    url: str

    def __init__(self, folder):
        self._folder = folder
        self._running = False
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        if OWNER:
            shutil.chown(folder, OWNER)
        self._run(
            "initdb", "--username=millsight", "--auth=trust", "--no-sync", "--encoding=UTF8", "--no-locale"
        )
        with (folder / "data/postgresql.conf").open("a") as settings:
            print(f"port = {self.port}", "listen_addresses = '127.0.0.1'", sep="\n", file=settings)
            print("unix_socket_directories = ''", "fsync = off", sep="\n", file=settings)

    def start(self):
        if not self._running:
            self._run("pg_ctl", "start", "--wait", "--log=log")
            self._running = True

    def stop(self):
        if self._running:
            self._run("pg_ctl", "stop", "--wait", "--mode=fast")
            self._running = False

    def new_database(self):
        server, name = f"postgresql://millsight:unchecked@127.0.0.1:{self.port}", f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        self.url = f"{server}/{name}"

    def _run(self, program, *arguments):
        line = [shutil.which(program), *arguments, "--pgdata=data"]
        subprocess.run(line, cwd=self._folder, user=OWNER, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def postgres_server():
    if not (shutil.which("initdb") and shutil.which("pg_ctl")):
        pytest.skip("PostgreSQL's initdb and pg_ctl are not on PATH")
    # Not pytest's own folder, which only its user may enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        yield server
        server.stop()


@pytest.fixture
def postgres(postgres_server):
    """A running server with a new, empty database at `.url`. A test may `.stop()` and `.start()` it."""
    postgres_server.start()
    postgres_server.new_database()
    return postgres_server
