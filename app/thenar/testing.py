"""Real processes for tests and benchmarks: `thenar serve`, and a Postgres of their own. Needs the `dev` extra."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import httpx
import psutil
import psycopg

ADMIN_KEY = "admin-key-for-tests"
SECRET = "a secret that is only for tests"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**settings: object) -> dict[str, str]:
    """This process's environment with only these THENAR_* settings. None leaves one unset."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("THENAR_")}
    return inherited | {f"THENAR_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def command_line(*arguments: object, python: str = sys.executable) -> list[str]:
    return [python, "-m", "thenar", *map(str, arguments)]


def thenar(*arguments: object, **settings: object) -> subprocess.CompletedProcess[str]:
    command = command_line(*arguments)
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=300)


def heed_ctrl_c() -> None:
    """For `preexec_fn`. When the tests run as a background job, their processes inherit ignoring it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.05)


@contextmanager
def frozen(processes: Iterable[psutil.Process]) -> Iterator[None]:
    """They stop, while the system keeps their connections open."""
    stopped = []
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                stopped.append(process)
        wait_until(lambda: all(map(_has_stopped, stopped)))
        yield
    finally:
        for process in stopped:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def _has_stopped(process: psutil.Process) -> bool:
    """The signal takes effect only when the process is next given the processor."""
    with suppress(psutil.NoSuchProcess):
        return process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    return True


def stalled_upload(port: int, key: str, path: str, *, sent: int = 100) -> socket.socket:
    """A connection to a local service on which that many bytes of a picture have been sent, and the rest never is."""
    body = b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n' + bytes(sent)
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: {len(body) + 1000}\r\n\r\n"
    )
    connection = socket.create_connection(("127.0.0.1", port), timeout=60)
    connection.sendall(head.encode() + body)
    return connection


class LiveService:
    """`thenar serve` on a free port. As a context manager it waits until the service is ready, and ends it."""

    def __init__(
        self, data_dir: Path | str, *, workers: int = 1, python: str = sys.executable, **settings: object
    ) -> None:
        self.settings = {"data_dir": data_dir, "admin_key": ADMIN_KEY, **settings}
        self.admin_key = self.settings["admin_key"]
        self.port, self._workers = free_port(), workers
        self.url = f"http://127.0.0.1:{self.port}"
        self._output = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115 (lives as long as this object)
        command = command_line("serve", "--port", self.port, "--workers", workers, python=python)
        self.process = psutil.Popen(command, env=environment(**self.settings), stdout=self._output, stderr=self._output)

    def __enter__(self) -> Self:
        try:
            with self.client() as client:
                wait_until(lambda: self._is_ready(client), seconds=180)
        except BaseException as error:
            error.add_note(self.log[-2000:])
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def client(self, key: str | None = None) -> httpx.Client:
        headers = {"Authorization": f"Bearer {key or self.admin_key}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    @property
    def log(self) -> str:
        return Path(self._output.name).read_text()

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def workers(self) -> list[psutil.Process]:
        """The worker processes, once all have got as far as loading the models."""

        def started() -> list[psutil.Process]:
            return [each for each in self.process.children() if "onnxruntime" in str(each.memory_maps())]

        wait_until(lambda: len(started()) == self._workers)
        return started()

    def kill(self) -> None:
        if self.process.poll() is None:
            for process in self.family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()

    def _is_ready(self, client: httpx.Client) -> bool:
        assert self.process.poll() is None, "the service has ended"
        with suppress(httpx.TransportError):
            return client.get("/readyz").is_success
        return False


def postgres_programs() -> Path | None:
    """The folder that holds `initdb` and `pg_ctl`. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


class Postgres:
    """A throw-away server on loopback. Only a benchmark needs it `durable` against a failure of the machine."""

    def __init__(self, *, durable: bool = False) -> None:
        self._durable = durable
        self.folder = Path(tempfile.mkdtemp(prefix="thenar-postgres-"))  # it holds the server's socket too
        self.port = free_port()
        self._url = f"postgresql://thenar@127.0.0.1:{self.port}/postgres"
        self.user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it will not run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=thenar", "--encoding=UTF8", "--no-locale")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='{self.folder}'"
        options += f" -c fsync={self._durable}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def crash(self) -> None:
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def family(self) -> list[psutil.Process]:
        server = psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))
        return [server, *server.children()]

    def new_database(self) -> str:
        """The URL of an empty schema, which is as good as a database and far quicker to make and remove."""
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE SCHEMA {name}")
        return f"{self._url}?options=-csearch_path%3D{name}"

    def execute(self, statement: str) -> None:
        with psycopg.connect(self._url, autocommit=True, options="-cdefault_transaction_read_only=off") as connection:
            connection.execute(statement)

    def _run(self, program: str, *arguments: str | Path) -> None:
        programs = postgres_programs()
        assert programs, "Postgres is not installed"
        command = [programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=self.user, cwd=self.folder)
