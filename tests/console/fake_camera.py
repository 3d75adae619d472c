"""What Chromium's fake camera sees: drawn hands, which tests change while it films."""

import threading
from functools import cache
from itertools import chain, cycle

import cv2
import numpy as np

from tests.users import LEFTS, RIGHTS
from thenar.lab.drawing.opening import HEIGHT, WIDTH, draw_opening

FRAMES_A_SECOND = 8
LEFT_HAND, RIGHT_HAND, STRANGER = LEFTS[0], RIGHTS[1], LEFTS[1]  # identities; the stranger's is a left hand too
NO_HAND = [np.full((HEIGHT, WIDTH, 3), 60, np.uint8)]


@cache
def open_hand(identity):
    """A few frames of a hand that is held open. All identities' hands lie in about the same place."""
    return draw_opening(identity, curls=[0] * 5)


@cache
def fist(identity):
    return draw_opening(identity, curls=[1] * 2)


@cache
def opening(identity):
    return draw_opening(identity, curls=[0.85, 0.7, 0.55, 0.4, 0.25, 0.1])


class FakeCamera:
    """Chromium reads its file anew for each frame, so a file of one frame is rewritten in place."""

    def __init__(self, feed, frames=NO_HAND):
        self._feed = feed
        self._frames = cycle(frames)
        self._ended = threading.Event()
        self._projector = threading.Thread(target=self._project)
        feed.touch()
        self._write_next()

    def __enter__(self):
        self._projector.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._projector.join()

    def show(self, frames, *, after=()):
        """Repeat RGB frames, once those of `after` have passed."""
        self._frames = chain(after, cycle(frames))

    def open(self, identity):
        self.show(open_hand(identity), after=opening(identity))

    def _project(self):
        while not self._ended.wait(1 / FRAMES_A_SECOND):
            self._write_next()

    def _write_next(self):
        frame = next(self._frames)
        height, width = frame.shape[:2]
        header = f"YUV4MPEG2 W{width} H{height} F{FRAMES_A_SECOND}:1 Ip A1:1 C420jpeg\nFRAME\n".encode()
        with self._feed.open("r+b") as file:
            file.write(header + cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420).tobytes())
