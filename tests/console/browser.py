"""Real Chromium, and what a person does in it."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.harness import wait_until

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
INSECURE_HOST = "console.test"  # our own loopback service, under a name that the browser does not trust
PHONE = {"width": 360, "height": 640}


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


def sign_in(page, key, gallery=None, at="identify"):
    page.evaluate("hash => history.replaceState(null, '', hash)", f"#{at}" + (f"?gallery={gallery}" if gallery else ""))
    page.get_by_label("Key", exact=True).fill(key)
    press(page, "Sign in")
    page.locator("#pages [aria-current]").wait_for(state="attached")


def go_to(page, name):
    link = page.get_by_role("navigation").get_by_role("link", name=name, exact=True)
    link.click()
    link.and_(page.locator("[aria-current]")).wait_for()


def confirm(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, *files, picker=0):
    named = [{"name": f"{n + 1}.jpg", "mimeType": "image/jpeg", "buffer": file} for n, file in enumerate(files)]
    page.locator("input[type=file]").nth(picker).set_input_files(named)


def let_frames_pass(page, camera, frames):
    awaited = len(camera.answers) + frames
    wait_for(page, lambda: len(camera.answers) >= awaited)


def requests_to(page, path, method="POST"):
    """A list that grows as the page sends such requests."""
    sent = []

    def note(request):
        if request.method == method and urlsplit(request.url).path == path:
            sent.append(request)

    page.on("request", note)
    return sent


def hold_back(page, pattern):
    """Leave requests unanswered, as a hung service would. Returns their routes, which the test may let go on."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def wait_for(page, condition):
    """Playwright hears of requests only while it is being called."""
    wait_until(lambda: page.evaluate("0") or condition())


def note_texts(page, selector):
    """Keep each text that appears there, however briefly. Returns a function that lists them."""
    texts = page.evaluate_handle(
        """(selector) => {
            const texts = [];
            const note = () => {
                const text = document.querySelector(selector)?.textContent;
                if (text && text !== texts.at(-1)) texts.push(text);
            };
            const observer = new MutationObserver(note);
            observer.observe(document.body, { childList: true, subtree: true });
            addEventListener("reset", () => observer.disconnect());
            return texts;
        }""",
        selector,
    )
    return texts.json_value


def tamper(page, script, argument=None):
    """Change how the browser behaves. The page is loaded again after the test."""
    page.evaluate("window.tampered = true")
    return page.evaluate(script, argument)


def hold_answers(page, which="true"):
    """From the first answer that fits, keep the stream's answers from the page, as a hung service would."""
    page.evaluate(f"() => {{ window.holds = (answer) => {which}; }}")


def wait_until_held(page):
    page.wait_for_function("() => Boolean(window.held)")


def release_answers(page):
    page.evaluate("() => { window.holds = null; window.held(); window.held = null; }")


def barriers(page, rules=None):
    """What axe finds in the way of someone with a screen reader, a keyboard or weak sight."""
    options = {"resultTypes": ["violations"], "preload": False} | ({"runOnly": rules} if rules else {})
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    return [(violation["id"], node["html"]) for violation in found for node in violation["nodes"]]


def overflowing(page):
    return page.evaluate("""[...document.querySelectorAll("body *")]
        .filter((part) => part.getBoundingClientRect().right > innerWidth)
        .map((part) => part.outerHTML.slice(0, 80))""")


def unplug_camera(page):
    page.evaluate("""() => {
        const [track] = document.querySelector("video").srcObject.getTracks();
        track.stop();
        track.dispatchEvent(new Event("ended"));
    }""")
