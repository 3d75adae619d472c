"""The camera on Identify, Verify and Enrol. Above all: a result belongs to one showing of one hand."""

import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.console.browser import (
    INSECURE_HOST,
    LONGER_THAN_A_BURST,
    confirm,
    filmed_by,
    go_to,
    hold_back,
    let_camera_look,
    note_parts,
    press,
    requests_to,
    sign_in,
    unplug_camera,
    wait_for,
)
from tests.console.fake_camera import LEFT_HAND, NO_HAND, RIGHT_HAND, STRANGER, open_hand
from tests.users import photo

# Notes each result that is put on the screen, however briefly.
NOTE_RESULTS = """() => {
    window.results = [];
    new MutationObserver(() => results.push(document.querySelector(".verdict h2")?.textContent))
        .observe(document.querySelector(".result"), { childList: true });
}"""


@pytest.fixture
def alice(client, camera):
    """She is enrolled, and holds her hand before the camera."""
    client.enroll("alice", photo(LEFT_HAND))
    camera.show(open_hand(LEFT_HAND))


def start(page, task, user="alice"):
    if task != "Identify":
        go_to(page, task)
        page.get_by_label("User id").fill(user)
    page.evaluate(NOTE_RESULTS)
    press(page, task)


def headline(page):
    return page.locator(".verdict h2")


def test_both_hands_are_enrolled_from_bursts_and_then_recognised(console, client, camera):
    note_parts(console)
    start(console, "Enrol")
    expect(console.locator(".advice")).to_contain_text("Show your open palm")
    camera.show(open_hand(LEFT_HAND))
    expect(console.locator(".verdict")).to_contain_text(re.compile("Enrolled.*alice.*of the left hand"))
    assert client.verify("alice", photo(LEFT_HAND, 9)).match

    camera.show(open_hand(RIGHT_HAND))
    press(console, "Enrol the other hand")
    press(console, "Enrol")
    expect(console.locator(".verdict")).to_contain_text("of both hands")
    press(console, "Try it now")
    expect(console.locator(".verdict")).to_contain_text(re.compile("Recognised.*alice.*A stranger scores this"))
    parts = console.evaluate("parts")
    assert parts["enroll"] == ["gallery", "user_id", "other_hand", *["frame"] * 20]
    assert parts["identify"] == ["gallery", *["frame"] * 8]


def test_a_hand_is_tried_once_and_a_stranger_who_takes_its_place_at_once_is_tried_too(console, alice, camera):
    attempts = requests_to(console, "/identify")
    start(console, "Identify")
    expect(headline(console)).to_have_text("alice")
    let_camera_look(console, LONGER_THAN_A_BURST)
    assert len(attempts) == 1
    camera.show(open_hand(STRANGER))  # with no empty frame between them
    expect(headline(console)).to_have_text("Nobody")
    assert len(attempts) == 2


def test_verified_does_not_pass_to_the_next_hand_and_a_press_is_one_attempt(console, alice, camera):
    attempts = requests_to(console, "/verify")
    start(console, "Verify")
    expect(headline(console)).to_have_text("alice")
    camera.show(open_hand(STRANGER))
    wait_for_another_palm(console)
    assert console.locator(".verdict, [data-tone=good]").count() == 0
    let_camera_look(console, LONGER_THAN_A_BURST)
    assert len(attempts) == 1
    press(console, "Verify")
    expect(headline(console)).to_have_text("Not alice")


def wait_for_another_palm(page):
    """Until the page has learnt that the palm in view has changed, and has drawn that."""
    page.wait_for_event("response", lambda answer: answer.url.endswith("/compare") and not answer.json()["match"])
    let_camera_look(page, 1)


def test_an_answer_that_comes_after_its_hand_was_replaced_is_never_shown(console, client, alice, camera):
    held = hold_back(console, "**/identify")
    start(console, "Identify")
    wait_for(console, lambda: held)
    camera.show(open_hand(STRANGER))
    wait_for(console, lambda: not client.identify(filmed_by(console)))  # the page asks nothing meanwhile
    held[0].continue_()
    wait_for(console, lambda: len(held) == 2)
    held[1].continue_()
    expect(headline(console)).to_have_text("Nobody")
    assert "alice" not in console.evaluate("results")


def test_a_name_leaves_with_its_hand_its_id_or_the_camera(console, alice, camera):
    def nothing_is_left():
        return console.locator(".verdict, [data-tone=good]").count() == 0 and "alice" not in advice.inner_text()

    advice = console.locator(".advice")
    start(console, "Verify")
    expect(headline(console)).to_have_text("alice")
    camera.show(NO_HAND)
    console.wait_for_event("response", lambda answer: answer.url.endswith("/inspect") and not answer.json()["usable"])
    let_camera_look(console, 1)
    assert nothing_is_left()

    camera.show(open_hand(LEFT_HAND))
    for change in (
        lambda: console.get_by_label("User id").fill("bob"),
        lambda: press(console, "Stop camera"),
        lambda: unplug_camera(console),
    ):
        console.get_by_label("User id").fill("alice")
        press(console, "Verify")
        expect(headline(console)).to_have_text("alice")
        change()
        assert nothing_is_left()
    expect(advice).to_have_text("The camera was disconnected.")


def test_a_name_leaves_when_the_service_hangs_and_the_request_has_a_deadline(console, alice):
    console.clock.install()
    start(console, "Identify")
    expect(headline(console)).to_have_text("alice")
    held = hold_back(console, "**/inspect")
    wait_for(console, lambda: held)
    console.clock.fast_forward(3000)
    assert console.locator(".verdict, [data-tone=good]").count() == 0
    console.clock.fast_forward(15_000)
    expect(console.locator(".advice")).to_contain_text("The service does not answer")


def test_a_name_does_not_stay_for_good_on_a_hand_that_does(console, alice):
    console.clock.install()
    start(console, "Identify")
    expect(headline(console)).to_have_text("alice")
    console.clock.fast_forward(10_000)
    expect(console.locator(".advice")).to_have_text("Take your hand away for the next try.")
    expect(console.locator(".verdict")).to_have_count(0)


def test_on_a_phone_the_outline_lies_on_the_mirrored_palm_and_the_result_covers_nothing(console, client, alice):
    console.set_viewport_size({"width": 360, "height": 740})
    start(console, "Identify")
    seen = console.wait_for_function("""() => document.querySelector(".verdict") && {
        outline: document.querySelector("polygon").getAttribute("points"),
        boxes: [".stage", ".advice", ".controls", ".verdict"]
            .map((part) => document.querySelector(part).getBoundingClientRect().toJSON()),
    }""").json_value()
    stage, advice, controls, verdict = seen["boxes"]
    assert stage["top"] >= 0
    assert stage["bottom"] <= advice["top"] < controls["bottom"] <= verdict["top"] < 740
    expect(console.locator(".picture:has(video):has(polygon)")).to_have_css("transform", "matrix(-1, 0, 0, 1, 0, 0)")
    outline = np.array(seen["outline"].replace(",", " ").split(), float).reshape(4, 2)
    assert np.allclose(outline, client.inspect(open_hand(LEFT_HAND)[0][..., ::-1]).roi, atol=10)


def test_the_offers_after_a_burst_keep_its_frames_and_check_whose_palm_it_is(console, client, alice):
    client.enroll("bob", photo(RIGHT_HAND))
    start(console, "Enrol", "bob")
    press(console, "Add a second hand")
    confirm(console, "Add a second hand")
    expect(console.locator(".verdict")).to_contain_text("already enrolled for alice")
    assert [len(user.palms) for user in client.list_users()] == [1, 1]


def test_a_poor_hand_gets_advice_and_is_not_enrolled_and_the_camera_stops_on_leaving(console, camera):
    enrolments = requests_to(console, "/enroll")
    advice = console.locator(".advice")
    go_to(console, "Enrol")
    camera.show([open_hand(LEFT_HAND)[0] // 30])
    press(console, "Start camera")
    expect(advice).to_contain_text("too dark")
    camera.show([cv2.GaussianBlur(open_hand(LEFT_HAND)[0], (0, 0), 3.5)])  # usable, but not fit to enrol
    expect(advice).to_contain_text("too faint to enrol")
    console.get_by_label("User id").fill("alice")
    press(console, "Enrol")
    expect(advice).to_contain_text("too faint to enrol")
    let_camera_look(console, 2 * LONGER_THAN_A_BURST)
    assert enrolments == []
    track = console.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
    go_to(console, "Users")
    assert track.evaluate("track => track.readyState") == "ended"


def test_the_view_goes_on_after_switching_cameras(console, camera):
    press(console, "Start camera")
    let_camera_look(console, 1)
    console.get_by_text("Switch camera").dispatch_event("click")  # hidden, since there is only one fake camera
    let_camera_look(console, 3)
    expect(console.locator("video")).to_be_visible()


def test_a_refused_camera_is_explained(console):
    console.context.clear_permissions()
    console.context.grant_permissions([])
    press(console, "Start camera")
    expect(console.get_by_text("Access to the camera was refused")).to_be_visible()


def test_a_page_without_https_is_explained(page, live_service):
    page.goto(live_service.url.replace("127.0.0.1", INSECURE_HOST))
    sign_in(page, live_service.admin_key)
    press(page, "Start camera")
    expect(page.get_by_text("only over HTTPS")).to_be_visible()
