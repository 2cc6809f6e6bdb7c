"""A PostgreSQL cluster of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pytest

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
# It refuses to run as root.
USER = "nobody" if os.geteuid() == 0 else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass(frozen=True)
class Postgres:
    folder: Path
    port: int

    def run(self, program: str, *arguments: str, check: bool = True) -> None:
        command = [Path(PROGRAMS).with_name(program), *arguments]
        ran = subprocess.run(command, user=USER, cwd=self.folder, capture_output=True, text=True, env={"LC_ALL": "C"})
        assert ran.returncode == 0 or not check, ran.stderr

    def start(self) -> None:
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c shared_buffers=32MB"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def crash(self, check: bool = True) -> None:
        self.run("pg_ctl", "stop", "-D", "data", "-m", "immediate", check=check)

    def new_database(self) -> str:
        self.run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "test", name := f"test_{uuid4().hex}")
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"


@contextmanager
def running_postgres() -> Iterator[Postgres]:
    pytest.importorskip("psycopg")
    if not PROGRAMS:
        pytest.skip("PostgreSQL is not installed")
    # Not under pytest's folder, which no other user may enter.
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        postgres = Postgres(Path(folder), free_port())
        postgres.run("initdb", "-D", "data", "-U", "test", "--auth=trust", "--no-sync", "--encoding=UTF8")
        try:
            postgres.start()
            yield postgres
        finally:
            postgres.crash(check=False)
