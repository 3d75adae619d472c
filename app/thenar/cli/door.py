"""`thenar door`: a line for each hand that is shown to a camera, and a program for each match."""

import os
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from thenar.cli.options import GalleryOption, ThresholdOption, UrlOption
from thenar.cli.output import complain, figure, moment, report
from thenar.client import Client, ServiceError
from thenar.door.outcome import DEADLINE, Outcome
from thenar.errors import ThenarError

_PROGRAM_SECONDS = 60
_RUN_BY_A_SHELL = {".bat", ".cmd"}  # Windows passes these to cmd.exe, which would read the id as commands


def door(
    source: Annotated[str, Argument(metavar="SOURCE", help="A camera's number, an RTSP or MJPEG address, or a film.")],
    on_match: Annotated[
        str | None, Option(metavar="PROGRAM", help="Run this for each match, with the user's id as its last argument.")
    ] = None,
    live: Annotated[bool, Option(help="Ask for a hand that opens, so that a photograph is refused.")] = True,
    threshold: ThresholdOption = None,
    deadline: Annotated[float, Option(metavar="SECONDS", min=0.1, help="A later answer opens nothing.")] = DEADLINE,
    gallery: GalleryOption = None,
    url: UrlOption = None,
    as_json: Annotated[bool, Option("--json", help="Print each line as JSON.")] = False,
) -> None:
    """Watch a camera, and identify each hand that is shown to it."""
    # OpenCV and FFmpeg would complain at every try of a lost camera, and print its address with the password.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    from thenar.door.camera import frames_from

    program = None if on_match is None else _program(on_match)
    with Client(url, gallery=gallery, timeout=deadline) as client, closing(frames_from(source)) as frames:
        _check_key(client)
        for outcome in client.watch(frames, live=live, threshold=threshold, deadline=deadline):
            if program and outcome.match:
                threading.Thread(target=_run, args=(program, outcome)).start()
            report(outcome, as_json, [f"{moment(outcome.at)} {_verdict(outcome)}"])


def _verdict(outcome: Outcome) -> str:
    if outcome.code:
        return f"Not checked: {outcome.detail} ({outcome.code})"
    if outcome.match:
        return f"Match: {outcome.user_id} (score {figure(outcome.score or 0)})"
    return f"No match: {outcome.reason}" if outcome.reason else "No match"


def _check_key(client: Client) -> None:
    """A wrong key is told now, and not to the first person at the door. The service itself may well start later."""
    try:
        client.whoami()
    except ThenarError as error:
        if isinstance(error, ServiceError) and error.code == "unauthorized":
            raise
        complain(f"thenar: {error.detail} ({error.code})")


def _program(command: str) -> list[str]:
    """A program's path, or its name and first arguments with quotes as in a shell."""
    try:
        name, *arguments = [command] if shutil.which(command) else shlex.split(command)
    except ValueError:
        raise ThenarError("bad_usage", "--on-match is empty, or has a quote that is not closed.") from None
    path = shutil.which(name)
    if path is None:
        raise ThenarError("bad_usage", f"--on-match: {name} is not a program that can be run.")
    if Path(path).suffix.lower() in _RUN_BY_A_SHELL:
        raise ThenarError("bad_usage", "--on-match cannot be a batch file, since a shell would then read the ids.")
    return [path, *arguments]


def _run(program: list[str], outcome: Outcome) -> None:
    """Beside the loop, so that a program which holds the lock open does not keep the next person waiting."""
    user_id = str(outcome.user_id)
    arguments = ["--", user_id] if user_id.startswith("-") else [user_id]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("THENAR_")}
    environment["THENAR_USER_ID"] = user_id
    try:
        subprocess.run(
            [*program, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,  # the door's own output is one line for each showing
            timeout=_PROGRAM_SECONDS,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        complain(f"thenar: --on-match failed: {error}")
