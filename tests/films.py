"""Films of drawn hands, as frames, as files, and as a network camera's stream."""

import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

from thenar.lab.drawing.hand import BACKDROP
from thenar.lab.drawing.opening import HEIGHT, OPENING, WIDTH, draw_opening

NOBODY = np.full((HEIGHT, WIDTH, 3), BACKDROP, np.uint8)
FIST, FLAT = 2, 6  # in `opening`, the last frame of the fist and the first of the flat hand


@cache
def opening(identity):
    """A fist opens, and is held flat for eight frames."""
    return tuple(draw_opening(identity, curls=(*OPENING, 0, 0)))


def jpeg(frame):
    return cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes()


def save_film(path, frames, rate=10):
    film = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, (WIDTH, HEIGHT))
    for frame in frames:
        film.write(np.ascontiguousarray(frame[..., ::-1]))
    film.release()
    return str(path)


class NetworkCamera(ThreadingHTTPServer):
    """MJPEG on loopback, ten frames a second of whatever `scene()` gives. None cuts the connection."""

    def __init__(self, scene):
        super().__init__(("127.0.0.1", 0), _Stream)
        self.scene = scene
        self.url = f"http://door:hush-hush@127.0.0.1:{self.server_port}/video.mjpg"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.scene = lambda: None
        self.shutdown()
        self.server_close()


class _Stream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        while (frame := self.server.scene()) is not None:
            file = jpeg(frame)
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(file)}\r\n\r\n"
            try:
                self.wfile.write(head.encode() + file + b"\r\n")
            except ConnectionError:
                return
            time.sleep(0.1)

    def log_message(self, *_):
        pass
