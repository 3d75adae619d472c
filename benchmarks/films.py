"""The frames of a film, as a camera of a given speed and size would deliver them."""

import cv2
import numpy as np


def frames_in(path, rate=10, longer_side=640, delay=0.0):
    """RGB frames, `rate` to the second from `delay` seconds in, reduced to at most `longer_side` pixels."""
    film = cv2.VideoCapture(str(path))
    frames = []
    while film.grab():
        if film.get(cv2.CAP_PROP_POS_MSEC) / 1000 + 1e-3 >= delay + len(frames) / rate:
            frame = film.retrieve()[1]
            scale = min(1, longer_side / max(frame.shape))
            frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            frames.append(np.ascontiguousarray(frame[..., ::-1]))
    film.release()
    return frames
