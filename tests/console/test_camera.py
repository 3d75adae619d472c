import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.console.browser import INSECURE_HOST, NO_HAND, film, go_to, let_camera_look, press, sign_in
from tests.users import photo
from thenar.imaging.refusals import ADVICE
from thenar.lab.drawing.hand import draw_hand

LONGER_THAN_ANY_HOLD = 12  # frames
LONGER_THAN_REST_AND_HOLD = 22


def requests_to(page, path):
    sent = []
    page.on("request", lambda request: request.url.endswith(path) and sent.append(request))
    return sent


def test_enrol_and_be_recognised(console, client, feed):
    film(feed, NO_HAND)
    go_to(console, "Enrol")
    console.get_by_label("User id").fill("alice")
    console.keyboard.press("Enter")
    expect(console.locator("#advice")).to_contain_text("Show your open palm")
    for taken, shift in enumerate((-60, 0, 60)):
        expect(console.locator("#taken img")).to_have_count(taken)
        film(feed, np.roll(draw_hand(1), shift, axis=1))
    expect(console.locator("#verdict")).to_contain_text("3 samples stored")
    film(feed, draw_hand(1, 1))
    assert client.verify("alice", photo(1, 9)).match
    press(console, "Try it now")
    expect(console.locator("#verdict")).to_contain_text(re.compile("Recognised.*alice.*A stranger scores this"))


def test_the_preview_is_mirrored_with_its_outline_but_what_is_sent_is_not(console, client, feed):
    client.enroll("alice", photo(1))
    client.enroll("mirror image", photo(1, mirrored=True), force=True)
    film(feed, draw_hand(1, 1))
    press(console, "Start camera")
    expect(console.locator("#verdict h2")).to_have_text("alice")
    expect(console.locator(".picture:has(video):has(#outline)")).to_have_css("transform", "matrix(-1, 0, 0, 1, 0, 0)")
    outline = np.array(console.locator("#outline").get_attribute("points").replace(",", " ").split(), float)
    assert np.allclose(outline.reshape(4, 2), client.inspect(photo(1, 1)).roi, atol=10)


def test_a_hand_that_stays_in_view_is_tried_once(console, feed):
    film(feed, draw_hand(2))
    attempts = requests_to(console, "/identify")
    press(console, "Start camera")
    expect(console.locator("#verdict h2")).to_have_text("Nobody")
    let_camera_look(console, LONGER_THAN_REST_AND_HOLD)
    assert len(attempts) == 1


@pytest.mark.parametrize("task", ["Identify", "Verify"])
def test_a_match_does_not_stay_on_the_live_view_even_if_the_service_goes_away(console, client, feed, task):
    client.enroll("alice", photo(1))
    film(feed, draw_hand(1, 1))
    console.clock.install()
    go_to(console, task)
    if task == "Verify":
        console.get_by_label("User id").fill("alice")
    press(console, task)
    expect(console.locator("#verdict h2")).to_have_text("alice")
    console.route("**/inspect", lambda route: route.abort())
    expect(console.locator("#advice")).to_contain_text("The service does not answer")
    console.clock.fast_forward(10_000)
    expect(console.locator("#verdict")).to_be_empty()


def test_the_next_hand_is_tried_without_a_press(console, client, feed):
    client.enroll("alice", photo(1))
    client.enroll("bob", photo(2))
    film(feed, draw_hand(1, 1))
    press(console, "Start camera")
    expect(console.locator("#verdict h2")).to_have_text("alice")
    film(feed, NO_HAND)
    expect(console.locator("#advice")).to_contain_text("Show your open palm")
    let_camera_look(console, 3)
    film(feed, draw_hand(2, 1))
    expect(console.locator("#verdict h2")).to_have_text("bob")


def test_verify_makes_one_attempt_a_press_and_none_while_the_id_is_typed(console, client, feed):
    client.enroll("al", photo(1))
    film(feed, draw_hand(2))
    attempts = requests_to(console, "/verify")
    go_to(console, "Verify")
    press(console, "Start camera")
    console.get_by_label("User id").fill("al")
    let_camera_look(console, LONGER_THAN_ANY_HOLD)
    assert attempts == []
    press(console, "Verify")
    expect(console.locator("#verdict h2")).to_have_text("Not al")
    let_camera_look(console, LONGER_THAN_REST_AND_HOLD)
    assert len(attempts) == 1


def test_a_hand_that_does_not_move_is_not_enrolled_three_times(console, client, feed):
    film(feed, draw_hand(1))
    go_to(console, "Enrol")
    console.get_by_label("User id").fill("alice")
    press(console, "Enrol")
    expect(console.locator("#advice")).to_contain_text("move")
    let_camera_look(console, LONGER_THAN_ANY_HOLD)
    expect(console.locator("#taken img")).to_have_count(1)
    assert list(client.list_users()) == []


def test_advice_comes_from_the_service_and_the_camera_stops_on_leaving(console, feed):
    film(feed, draw_hand(1) // 14)
    press(console, "Start camera")
    expect(console.locator("#advice")).to_have_text(ADVICE["too_dark"])
    film(feed, cv2.GaussianBlur(draw_hand(1), (0, 0), 5))
    console.get_by_text("The lines are faint").wait_for()
    track = console.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
    go_to(console, "Users")
    assert track.evaluate("track => track.readyState") == "ended"


def test_the_view_goes_on_after_switching_cameras(console, feed):
    film(feed, NO_HAND)
    press(console, "Start camera")
    let_camera_look(console, 1)
    console.locator("#camera-switch").dispatch_event("click")  # hidden, since there is only one fake camera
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
