"""A private PostgreSQL server on loopback."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.support.waiting import free_port, until


def find_binaries():
    """The folder with `initdb`: Debian's newest, or the one on the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


class Postgres:
    def __init__(self, binaries, folder):
        self.binaries = binaries
        self.port = free_port()
        self._folder = folder
        self._password = secrets.token_hex(8)
        self.url = f"postgresql://logitd:{self._password}@127.0.0.1:{self.port}/postgres"
        self._process = None
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        (folder / "password").write_text(self._password)
        if self._user:
            for path in (folder, folder / "password"):
                shutil.chown(path, self._user)
        options = ["--username=logitd", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        options += ["--encoding=UTF8", "--locale=C", "data"]
        self._launch("initdb", *options).wait()

    def emptied(self):
        """The URL of a database with nothing in it. Far quicker than making a new one."""
        self.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return self.url

    def start(self):
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "off",
            "shared_buffers": "16MB",
            # Not UTC, so that a time that loses its zone shows.
            "timezone": "Asia/Kolkata",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        self._process = self._launch("postgres", "-D", "data", *options)
        until(self._accepts)

    def stop(self):
        if self._process.poll() is None:
            self._process.send_signal(signal.SIGINT)
        self._process.wait()

    @contextmanager
    def away(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """SIGSTOP to all its processes. The system still accepts connections for it."""
        postmaster = psutil.Process(self._process.pid)
        postmaster.suspend()  # First, so that it starts no more.
        backends = postmaster.children()
        try:
            for backend in backends:
                with suppress(psutil.NoSuchProcess):
                    backend.suspend()
            yield
        finally:
            for process in (*backends, postmaster):
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def execute(self, *statements):
        with psycopg.connect(self.url, autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    @contextmanager
    def read_only(self):
        """As a primary is once it has been made a standby, but connections stay open."""

        def switch(value):
            setting = "default_transaction_read_only"
            self.execute(f"ALTER SYSTEM SET {setting} = {value}", "SELECT pg_reload_conf()")
            with psycopg.connect(self.url, autocommit=True) as connection:
                until(lambda: connection.execute(f"SHOW {setting}").fetchone() == (value,))

        switch("on")
        try:
            yield
        finally:
            switch("off")

    @contextmanager
    def behind_pgbouncer(self, program):
        """The URL of a pool in transaction mode, whose clients all share two connections."""
        port = free_port()
        (self._folder / "users").write_text(f'"logitd" "{self._password}"')
        (self._folder / "pool.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        with self._launch(program, "pool.ini") as pool:
            try:
                until(lambda: f"listening on 127.0.0.1:{port}" in self._log())
                yield self.url.replace(f":{self.port}/", f":{port}/")
            finally:
                pool.kill()

    def _log(self):
        return (self._folder / "log").read_text()

    def _accepts(self):
        assert self._process.poll() is None, self._log()
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def _launch(self, program, *arguments):
        with (self._folder / "log").open("ab") as log:
            command = [self.binaries / program, *arguments]
            return subprocess.Popen(
                command, cwd=self._folder, user=self._user, stdout=log, stderr=log
            )


@contextmanager
def running_postgres(binaries):
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="logitd-postgres-") as folder:
        postgres = Postgres(binaries, Path(folder))
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop()
