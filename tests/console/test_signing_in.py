"""Signing in, and what each key is shown."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.console.browser import choose, press, sign_in
from tests.palms import drawn


def try_key(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    press(page, "Sign in")


@pytest.mark.parametrize("path", ["/", "/docs", "/console/main.js"])
def test_pages_are_public_and_carry_a_strict_policy(live_service, path):
    policy = httpx.get(live_service.url + path, trust_env=False).raise_for_status().headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert not any(loophole in policy for loophole in ("unsafe", "*", "http"))


def test_a_key_that_cannot_sign_in_is_explained(page, crops):
    monitor = crops.create_key("monitor").key
    for key, words in (("not-the-key", "not valid"), (monitor, "That is a monitor key"), ("ключ", "not valid")):
        try_key(page, key)
        expect(page.get_by_role("alert")).to_contain_text(words)
    assert page.evaluate("sessionStorage.length") == 0


@pytest.mark.parametrize(
    ("role", "more"),
    [("enroll", ["Enrol", "Door"]), ("admin", ["Enrol", "Door", "Users", "Events", "Audit"])],
)
def test_a_tied_key_sees_its_own_gallery_and_no_page_that_spans_galleries(page, crops, role, more):
    sign_in(page, crops.create_key(role, gallery=crops.gallery).key)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Identify", "Verify", *more])
    expect(page.locator("#gallery option")).to_have_text([crops.gallery])


def test_an_admin_of_an_empty_gallery_starts_by_enrolling(page, crops):
    try_key(page, crops.create_key("admin", gallery=crops.gallery).key)
    expect(page.get_by_role("heading", name="Enrol a palm")).to_be_visible()


def test_a_key_is_offered_only_what_it_may_do_until_it_is_revoked(page, crops):
    key = crops.create_key("match", gallery=crops.gallery)
    sign_in(page, key.key, at="keys")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Identify", "Verify", "Door"])
    crops.revoke_key(key.id)
    choose(page, drawn(1))
    expect(page.get_by_role("alert")).to_contain_text("That key is not valid")


def test_a_gallery_that_has_gone_is_not_swapped_for_another(office, crops):
    crops.delete_gallery(crops.gallery)
    office.reload()
    expect(office.get_by_role("heading")).to_have_text("No such gallery")
    office.get_by_label("Gallery", exact=True).select_option("default")
    expect(office.get_by_role("heading")).to_have_text("Who is this?")


def test_signing_out_forgets_the_key(office):
    press(office, "Sign out")
    expect(office.get_by_role("button", name="Sign in")).to_be_visible()
    assert office.evaluate("sessionStorage.length") == 0
