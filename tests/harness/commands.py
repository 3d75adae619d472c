"""The `thenar` command in a process of its own."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

# Importing takes a new interpreter two seconds. A copy of one that has done so starts in a few milliseconds.
_warm = multiprocessing.get_context("forkserver")
_warm.set_forkserver_preload(["tests.harness.warm"])


def environment(**settings: object) -> dict[str, str]:
    """This process's environment with only these THENAR_* settings. None leaves one unset."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("THENAR_")}
    return inherited | {f"THENAR_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def command_line(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "thenar", *map(str, arguments)]


def thenar(*arguments: object, **settings: object) -> subprocess.CompletedProcess[str]:
    """Run the command to its end, with these THENAR_* settings."""
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        process = ForkedCommand(*arguments, env=environment(**settings), stdout=out, stderr=err)
        try:
            code = process.wait(timeout=300)
        finally:
            if process.poll() is None:
                process.kill()
        return subprocess.CompletedProcess(arguments, code, out.read_text(), err.read_text())


class ForkedCommand(psutil.Process):
    """The running command, forked from a process that has imported the package. It appends its output to files.

    A test of what happens on import, of memory, or of several workers starts `command_line` itself.
    """

    def __init__(self, *arguments: object, env: dict[str, str], stdout: Path, stderr: Path) -> None:
        for file in (stdout, stderr):
            file.touch()
        self._child = _warm.Process(target=_become_command, args=(list(map(str, arguments)), env, stdout, stderr))
        self._child.start()
        super().__init__(self._child.pid)

    def poll(self) -> int | None:
        return self._child.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self._child.join(timeout)
        if self._child.exitcode is None:
            raise psutil.TimeoutExpired(timeout, self.pid)
        return self._child.exitcode


def _become_command(arguments: list[str], env: dict[str, str], stdout: Path, stderr: Path) -> None:
    from thenar.cli.main import main

    os.environ.clear()
    os.environ.update(env)
    for number, file in ((1, stdout), (2, stderr)):
        os.dup2(os.open(file, os.O_WRONLY | os.O_APPEND), number)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["thenar", *arguments]
    main()
