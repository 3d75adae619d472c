"""The door view, and keys that ask for a living hand."""

import re

from playwright.sync_api import expect

from tests.console.browser import (
    LONGER_THAN_A_BURST,
    let_camera_look,
    note_parts,
    press,
    requests_to,
    sign_in,
    unplug_camera,
)
from tests.console.fake_camera import LEFT_HAND, NO_HAND, STRANGER, fist, open_hand
from tests.users import photo


def open_before(page, camera, identity, awaited, begin=lambda: None):
    """Close the hand and open it, as asked. A loaded machine drops frames, and is then asked to do it again."""
    for _ in range(4):
        camera.show(fist(identity))
        begin()
        expect(page.locator("main")).to_contain_text("Now open your hand")
        camera.open(identity)
        said = page.wait_for_function("""() => {
            const said = document.querySelector("main").textContent;
            return /[✓✕!]|Close your hand/.test(said) && said;
        }""").json_value()
        if awaited in said:
            return
    raise AssertionError(said)


def test_a_desk_with_a_live_key_enrols_a_hand_that_opens(page, client, camera):
    sign_in(page, client.create_key("enroll", gallery=client.gallery, live=True).key, at="enrol")
    page.get_by_label("User id").fill("alice")
    open_before(page, camera, LEFT_HAND, "Enrolledalice", begin=lambda: press(page, "Enrol"))
    assert client.identify(photo(LEFT_HAND)).user_id == "alice"


def test_a_door_welcomes_a_hand_that_opens_and_no_other(page, client, camera):
    client.enroll("alice", photo(LEFT_HAND))
    attempts = requests_to(page, "/identify")
    page.get_by_label("Key", exact=True).fill(client.create_key("match", gallery=client.gallery, live=True).key)
    press(page, "Sign in")
    sign = page.locator(".sign")
    expect(sign).to_have_text("Show a closed hand, then open it.")
    assert page.locator(".door").bounding_box() == {"x": 0, "y": 0, **page.viewport_size}
    assert float(sign.locator("h1").evaluate("text => parseFloat(getComputedStyle(text).fontSize)")) >= 48

    camera.show(open_hand(LEFT_HAND)[:1])  # her photograph
    expect(sign).to_have_text("Close your hand, then open it.")
    let_camera_look(page, LONGER_THAN_A_BURST)
    assert attempts == []

    open_before(page, camera, LEFT_HAND, "Welcomealice")
    camera.show(open_hand(STRANGER))
    expect(sign).to_have_text("Close your hand, then open it.")
    open_before(page, camera, STRANGER, "Not recognised")


def test_the_service_judges_the_opening_whatever_the_key(page, client, camera):
    client.enroll("alice", photo(LEFT_HAND))
    note_parts(page)
    camera.show(fist(STRANGER))
    sign_in(page, client.create_key("match", gallery=client.gallery).key, at="door")
    expect(page.locator(".sign")).to_contain_text("Now open your hand")
    camera.show(open_hand(LEFT_HAND)[:1])
    expect(page.locator(".sign")).to_contain_text("The hand was not seen to open")
    assert 8 < page.evaluate("parts").get("identify").count("frame") <= 48


def test_a_door_outlasts_a_lost_camera_and_a_lost_service(page, client, camera):
    camera.show(NO_HAND)
    sign_in(page, client.create_key("match", gallery=client.gallery, live=True).key, at="door")
    sign = page.locator(".sign")
    expect(sign).to_contain_text("Show a closed hand")
    assert "The camera was disconnected" in unplug_camera(page)
    expect(sign).to_contain_text("Show a closed hand")
    page.route("**/inspect", lambda route: route.abort())
    expect(sign).to_contain_text("The service does not answer")
    page.unroute("**/inspect")
    expect(sign).to_contain_text("Show a closed hand")
    page.get_by_role("link", name="Leave").click()
    expect(page.get_by_role("heading", name="Who is this?")).to_be_visible()
    expect(page.get_by_text(re.compile("Choose a file|drop pictures"))).to_have_count(0)  # a live key takes no file
