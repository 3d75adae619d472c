"""Real Chromium, with a fake camera that films drawn hands."""

import shutil
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from thenar.lab.drawn_hand import HEIGHT, WIDTH

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
INSECURE_HOST = "console.test"  # our own loopback service, under a name that the browser does not trust
NO_HAND = np.full((HEIGHT, WIDTH, 3), 60, np.uint8)


@contextmanager
def chromium(feed):
    arguments = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={feed}",
        f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-gpu",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


def film(feed, *pictures, seconds=1):
    """Set what the camera will show, in a loop, when it is next opened: each RGB picture for so many seconds."""
    height, width = pictures[0].shape[:2]
    frames = [b"FRAME\n" + cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420).tobytes() for picture in pictures]
    header = f"YUV4MPEG2 W{width} H{height} F2:1 Ip A1:1 C420jpeg\n".encode()
    feed.write_bytes(header + b"".join(frame * 2 * seconds for frame in frames))


def sign_in(page, key, gallery=None):
    page.get_by_label("Key", exact=True).fill(key)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()
    if gallery:
        page.get_by_label("Gallery", exact=True).select_option(gallery)


def go_to(page, name):
    link = page.get_by_role("link", name=name, exact=True)
    link.click()
    link.and_(page.locator("[aria-current]")).wait_for()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, *files, picker=0):
    named = [{"name": f"{n + 1}.jpg", "mimeType": "image/jpeg", "buffer": file} for n, file in enumerate(files)]
    page.locator("input[type=file]").nth(picker).set_input_files(named)


def let_camera_look(page, frames):
    for _ in range(frames):
        page.wait_for_event("response", lambda response: response.url.endswith("/inspect"))
