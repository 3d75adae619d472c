"""Take the manual's screenshot again: python -m tests.console.screenshot"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.console.browser import chromium, press, sign_in
from tests.console.fake_camera import FakeCamera
from tests.users import photo
from thenar.cli.demo import throw_away_service
from thenar.client import Client
from thenar.lab.drawing.hand import draw_hand

IDENTITY = 0

if __name__ == "__main__":
    with TemporaryDirectory() as folder, throw_away_service() as (url, key), Client(url, key) as client:
        client.enroll("alice", *(photo(IDENTITY, shot) for shot in range(3)))
        feed = Path(folder, "feed.y4m")
        with FakeCamera(feed, [draw_hand(IDENTITY, shot=3)]), chromium(feed) as browser:
            page = browser.new_page(
                viewport={"width": 1200, "height": 820}, device_scale_factor=1.5, permissions=["camera"]
            )
            page.goto(url)
            sign_in(page, key)
            verdict = None
            while not (verdict and verdict.is_visible()):  # on a slow machine it may lapse before the picture is taken
                press(page, "Identify")
                page.mouse.move(0, 0)
                verdict = page.wait_for_function("() => document.querySelector('.verdict.good')").as_element()
                page.screenshot(path=Path(__file__).parents[2] / "docs" / "console.jpg", quality=90)
