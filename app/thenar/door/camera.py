"""Ten frames a second from a camera, a stream or a film."""

import logging
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from pathlib import Path

import cv2
import PIL.Image

from thenar.door.showings import RATE, Pace
from thenar.errors import ThenarError

_LONGEST_SIDE = 1280
_SILENCE_MS = 5000  # after which a stream counts as lost
_RETRY_SECONDS = 1
_FRESH_SECONDS = 0.5  # a frame that has waited longer for the door is dropped

log = logging.getLogger("thenar.door")


def frames_from(source: int | str | Path) -> Generator[PIL.Image.Image]:
    """The frames of a camera's number or device, a stream's address, or a film. Only a film's come to an end."""
    name = str(source)
    if name.isdecimal():
        return _fresh_frames(int(name))
    if "://" in name or (name.startswith("/dev/") and not Path(name).is_file()):
        return _fresh_frames(name)
    if not Path(name).is_file():
        raise ThenarError("bad_source", "The source must be a camera's number, a stream's address or a film's file.")
    return _film_frames(Path(name))


def _film_frames(path: Path) -> Generator[PIL.Image.Image]:
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise ThenarError("bad_source", f"{path} is not a film that can be read.")
        pace = Pace()
        while capture.grab():
            if pace.is_due(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000):
                yield from _retrieved(capture)
    finally:
        capture.release()


def _fresh_frames(source: int | str) -> Generator[PIL.Image.Image]:
    """A thread reads all the while, or frames would queue up in the camera and reach the door late."""
    frames: deque[tuple[float, PIL.Image.Image]] = deque(maxlen=round(RATE * _FRESH_SECONDS))
    arrived, ended = threading.Event(), threading.Event()

    def read() -> None:
        for frame in _reconnecting(source, ended):
            frames.append((time.monotonic(), frame))
            arrived.set()

    reader = threading.Thread(target=read, name="camera", daemon=True)
    reader.start()
    try:
        while reader.is_alive():
            arrived.wait(_RETRY_SECONDS)
            arrived.clear()
            while frames:
                taken_at, frame = frames.popleft()
                if time.monotonic() - taken_at < _FRESH_SECONDS:
                    yield frame
        raise ThenarError("bad_source", "The camera can no longer be read.")
    finally:
        ended.set()
        reader.join()


def _reconnecting(source: int | str, ended: threading.Event) -> Iterator[PIL.Image.Image]:
    """The messages leave out the source, since a stream's address often holds a password."""
    is_lost, pace = False, Pace()
    while not ended.is_set():
        capture = _opened(source)
        while not ended.is_set() and capture.grab():
            if is_lost:
                log.warning("The camera is back.")
                is_lost = False
            if pace.is_due(time.monotonic()):
                yield from _retrieved(capture)
        capture.release()
        if not ended.wait(_RETRY_SECONDS) and not is_lost:
            log.warning("The camera gives no pictures. It is tried again every second.")
            is_lost = True


def _opened(source: int | str) -> cv2.VideoCapture:
    if isinstance(source, str) and "://" in source:
        deadlines = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _SILENCE_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _SILENCE_MS]
        return cv2.VideoCapture(source, cv2.CAP_FFMPEG, deadlines)
    return cv2.VideoCapture(source)


def _retrieved(capture: cv2.VideoCapture) -> Iterator[PIL.Image.Image]:
    """The frame that was last grabbed, unless it is damaged."""
    is_whole, pixels = capture.retrieve()
    if is_whole:
        if (scale := _LONGEST_SIDE / max(pixels.shape)) < 1:
            pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        yield PIL.Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
