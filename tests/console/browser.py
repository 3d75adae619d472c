"""Real Chromium, with a fake camera that films drawn hands."""

import shutil
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from thenar.lab.drawing.hand import HEIGHT, WIDTH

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


def film(feed, picture):
    """Hold an RGB picture before the camera. Chromium reads the file for each frame, so it is changed in place."""
    header = f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F3:1 Ip A1:1 C420jpeg\nFRAME\n".encode()
    feed.touch()
    with feed.open("r+b") as file:
        file.write(header + cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420).tobytes())


def sign_in(page, key, gallery=None):
    """Ends on the Identify page."""
    page.get_by_label("Key", exact=True).fill(key)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()
    if gallery:
        page.get_by_label("Gallery", exact=True).select_option(gallery)
    go_to(page, "Identify")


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
