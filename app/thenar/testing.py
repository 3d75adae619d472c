"""Real processes for tests and benchmarks: `thenar serve`, and a Postgres of their own."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import psycopg

ADMIN_KEY = "admin-key-for-tests"
SECRET = "a secret that is only for tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**settings):
    """This process's environment with only these THENAR_* settings. None leaves one unset."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("THENAR_")}
    return inherited | {f"THENAR_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def thenar(*arguments, **settings):
    command = [sys.executable, "-m", "thenar", *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=300)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.05)


class LiveService:
    """`thenar serve` on a free port. As a context manager it waits until the service is ready, and ends it."""

    def __init__(self, data_dir, *, workers=1, **settings):
        self.settings = {"data_dir": data_dir, "admin_key": ADMIN_KEY, **settings}
        self.admin_key = self.settings["admin_key"]
        self.port, self._workers = free_port(), workers
        self.url = f"http://127.0.0.1:{self.port}"
        self._output = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115 (lives as long as this object)
        command = [sys.executable, "-m", "thenar", "serve", "--port", str(self.port), "--workers", str(workers)]
        self.process = psutil.Popen(command, env=environment(**self.settings), stdout=self._output, stderr=self._output)

    def __enter__(self):
        try:
            with self.client() as client:
                wait_until(lambda: self._is_ready(client), seconds=180)
        except BaseException as error:
            error.add_note(self.log[-2000:])
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key or self.admin_key}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    @property
    def log(self):
        return Path(self._output.name).read_text()

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def workers(self):
        """The worker processes, once all have got as far as loading the models."""

        def started():
            return [each for each in self.process.children() if "onnxruntime" in str(each.memory_maps())]

        wait_until(lambda: len(started()) == self._workers)
        return started()

    def kill(self):
        if self.process.poll() is None:
            for process in self.family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()

    def _is_ready(self, client):
        assert self.process.poll() is None, "the service has ended"
        with suppress(httpx.TransportError):
            return client.get("/readyz").is_success


def postgres_programs():
    """The folder that holds `initdb` and `pg_ctl`, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    """A throw-away server on loopback. Only a benchmark needs it `durable` against a failure of the machine."""

    def __init__(self, *, durable=False):
        self._durable = durable
        self.folder = Path(tempfile.mkdtemp(prefix="thenar-postgres-"))
        self._port = free_port()
        self._url = f"postgresql://thenar@127.0.0.1:{self._port}/postgres"
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it will not run as root
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=thenar", "--encoding=UTF8", "--no-locale")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += f" -c fsync={self._durable}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def family(self):
        server = psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))
        return [server, *server.children()]

    def new_database(self):
        """The URL of an empty schema, which is as good as a database and far quicker to make and remove."""
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE SCHEMA {name}")
        return f"{self._url}?options=-csearch_path%3D{name}"

    def execute(self, statement):
        with psycopg.connect(self._url, autocommit=True, options="-cdefault_transaction_read_only=off") as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=self._user, cwd=self.folder)
