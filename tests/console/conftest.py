import os

import pytest
from playwright.sync_api import expect

from tests.console.browser import CHROMIUM, NO_HAND, chromium, film, sign_in
from tests.users import client_of_new_gallery

PATIENCE_MS = 60_000


@pytest.fixture(scope="session")
def feed(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "feed.y4m"
    film(path, NO_HAND)
    return path


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which must not outlast these tests
def browser(feed):
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Chromium on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium(feed) as browser:
        yield browser


@pytest.fixture
def client(live_service):
    with client_of_new_gallery(live_service) as client:
        yield client


@pytest.fixture
def page(browser, live_service):
    """The sign-in page. A script error, a breach of the content policy or a request to another host fails the test."""
    faults = []
    own = (live_service.url.rpartition(":")[2] + "/", "data:")
    with browser.new_context(permissions=["camera"]) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: any(part in request.url for part in own) or faults.append(request.url))
        page.goto(live_service.url)
        yield page
    assert faults == []


@pytest.fixture
def console(page, live_service, client):
    """Signed in as an admin, in the client's gallery."""
    sign_in(page, live_service.admin_key, client.gallery)
    return page
