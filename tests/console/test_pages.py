import httpx
import pytest
from playwright.sync_api import expect

from tests.console.browser import choose, go_to, press, sign_in
from tests.palms import drawn
from tests.users import AWKWARD_IDS, client_of_new_gallery, photo


def confirm(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb).click()


@pytest.mark.parametrize("path", ["/", "/docs", "/console/main.js"])
def test_pages_are_public_and_carry_a_strict_policy(live_service, path):
    policy = httpx.get(live_service.url + path, trust_env=False).raise_for_status().headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert not any(loophole in policy for loophole in ("unsafe", "*", "http"))


@pytest.mark.parametrize("key", ["not-the-key", "ключ"])
def test_a_wrong_key_is_explained(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    press(page, "Sign in")
    expect(page.get_by_text("That key is not valid")).to_be_visible()


@pytest.mark.parametrize(
    ("role", "pages"),
    [("enroll", ["Identify", "Verify", "Enrol"]), ("admin", ["Identify", "Verify", "Enrol", "Users"])],
)
def test_a_tied_key_sees_its_own_gallery_and_no_page_that_spans_galleries(page, client, role, pages):
    sign_in(page, client.create_key(role, gallery=client.gallery).key)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(pages)
    expect(page.locator("#gallery option")).to_have_text([client.gallery])


def test_an_admin_of_an_empty_gallery_starts_by_enrolling(page, client):
    page.get_by_label("Key", exact=True).fill(client.create_key("admin", gallery=client.gallery).key)
    press(page, "Sign in")
    expect(page.get_by_role("heading", name="Enrol a palm")).to_be_visible()


def test_a_key_is_offered_only_what_it_may_do_until_it_is_revoked(page, client):
    key = client.create_key("match", gallery=client.gallery)
    sign_in(page, key.key)
    page.goto(page.url + "#keys")
    page.reload()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Identify", "Verify"])
    expect(page.locator("#gallery option")).to_have_text([client.gallery])
    client.revoke_key(key.id)
    choose(page, photo(1))
    expect(page.get_by_text("That key is not valid")).to_be_visible()


def test_signing_out_forgets_the_key(console):
    press(console, "Sign out")
    expect(console.get_by_role("button", name="Sign in")).to_be_visible()
    assert console.evaluate("sessionStorage.getItem('thenar-key')") is None


def test_a_dropped_file_is_identified(console, client):
    client.enroll("alice", photo(1))
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "palm.jpg"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    console.evaluate(drop, list(photo(1, 1)))
    expect(console.locator("#verdict h2")).to_have_text("alice")


def test_a_refused_file_is_named_and_an_existing_user_can_be_added_to(console, client):
    client.enroll("alice", photo(1))
    go_to(console, "Enrol")
    choose(console, photo(1, 1), b"not a picture")
    console.get_by_label("User id").fill("alice")
    press(console, "Enrol")
    expect(console.locator("#verdict h2")).to_have_text("2.jpg")
    choose(console, photo(2))
    press(console, "Add these pictures")
    press(console, "Add a second hand")
    assert client.get_user("alice").samples == 1
    confirm(console, "Add a second hand")
    expect(console.locator("#verdict")).to_contain_text("2 samples stored")


def test_chosen_files_are_kept_until_an_id_takes_them(console, client):
    client.enroll("alice", photo(1))
    go_to(console, "Enrol")
    console.get_by_label("User id").fill("alice")
    choose(console, photo(2))
    expect(console.locator("#verdict h2")).to_have_text("That id is taken")
    console.get_by_label("User id").fill("bob")
    press(console, "Enrol")
    expect(console.locator("#verdict h2")).to_have_text("bob")


def test_a_gallery_with_bands_takes_a_file_for_each(page, live_service):
    with client_of_new_gallery(live_service, capture="roi", bands=["green", "nir"]) as client:
        client.enroll("alice", {"green": drawn(1), "nir": drawn(2)})
    sign_in(page, live_service.admin_key, client.gallery)
    choose(page, drawn(2, 1), picker=1)
    choose(page, drawn(1, 1), picker=0)
    expect(page.locator("#verdict h2")).to_have_text("alice")


def test_any_id_stays_text_and_can_be_found_and_deleted(page, live_service):
    with client_of_new_gallery(live_service, capture="roi") as client:
        sign_in(page, live_service.admin_key, client.gallery)
        go_to(page, "Enrol")
        for identity, user_id in enumerate(AWKWARD_IDS):
            page.get_by_label("User id").fill(user_id)
            choose(page, drawn(identity))
            expect(page.locator("#verdict h2")).to_have_text(user_id)
        go_to(page, "Users")
        for user_id in AWKWARD_IDS:
            page.get_by_label("Search by id").fill(user_id)
            expect(page.get_by_role("rowheader")).to_have_text([user_id])
            press(page, f"Delete {user_id}")
            confirm(page, "Delete")
            expect(page.get_by_text(f"{user_id} is gone")).to_be_visible()
        assert list(client.list_users()) == []


def test_a_long_list_comes_in_pages_and_cancelling_deletes_nobody(page, live_service):
    with client_of_new_gallery(live_service, capture="roi") as client:
        for identity in range(52):
            client.enroll(f"user-{identity}", drawn(identity))
        sign_in(page, live_service.admin_key, client.gallery)
        go_to(page, "Users")
        press(page, "Delete user-0")
        page.keyboard.press("Enter")
        press(page, "Show more")
        expect(page.get_by_role("rowheader")).to_have_count(52)
        assert client.get_user("user-0").samples == 1


def test_galleries_and_keys_are_made_and_removed(console, client):
    name = f"a-{client.gallery}"
    go_to(console, "Galleries")
    console.get_by_label("Name").fill(name)
    console.get_by_role("textbox", name="Bands").fill("green, nir")
    press(console, "Create gallery")
    expect(console.locator("#gallery")).to_contain_text(name)
    assert [gallery.bands for gallery in client.list_galleries() if gallery.name == name] == [["green", "nir"]]
    go_to(console, "Keys")
    console.get_by_label("Valid for").select_option(name)
    press(console, "Create key")
    expect(console.get_by_label("Copy this key")).not_to_be_empty()
    assert [key.role for key in client.list_keys() if key.gallery == name] == ["match"]
    go_to(console, "Galleries")
    press(console, f"Delete {name}")
    confirm(console, "Delete")
    expect(console.locator("#gallery")).not_to_contain_text(name)


def test_the_keyboard_alone_signs_in_and_identifies(page, client):
    client.enroll("alice", photo(1))
    file = {"name": "palm.jpg", "mimeType": "image/jpeg", "buffer": photo(1, 1)}
    page.on("filechooser", lambda chooser: chooser.set_files(file))  # early, since listening takes a moment to begin
    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    page.keyboard.type(client.create_key("match", gallery=client.gallery).key + "\n")
    picker = page.get_by_label("Choose a file")
    picker.wait_for()
    for _ in range(12):
        if not picker.evaluate("input => input === document.activeElement"):
            page.keyboard.press("Tab")
    expect(picker).to_be_focused()
    page.keyboard.press("Space")
    expect(page.locator("#verdict h2")).to_have_text("alice")


def test_nothing_overflows_a_phone(console, client, live_service):
    client.enroll("W" * 128, photo(1))
    console.set_viewport_size({"width": 360, "height": 740})
    overflow = "document.documentElement.scrollWidth - innerWidth"
    choose(console, photo(2))
    expect(console.locator("#verdict")).to_be_in_viewport(ratio=1)
    assert console.evaluate("scrollY") == 0
    choose(console, photo(1, 1))
    expect(console.locator("#verdict .good .mark")).to_be_in_viewport()
    for name in ("Identify", "Enrol", "Users", "Galleries", "Keys"):
        go_to(console, name)
        console.wait_for_load_state("networkidle")
        assert console.evaluate(overflow) <= 0, name
    console.goto(live_service.url + "/docs")
    console.locator("#post-enroll").wait_for()
    assert console.evaluate(overflow) <= 0


def test_scores_are_put_into_words_that_never_promise_more_than_the_scale(page):
    words = page.evaluate("async s => s.map((await import('./console/verdict.js')).odds)", [0, 0.4, 0.5, 0.599, 0.9])
    assert words == [
        "all the time",
        "at most once in 10,000 tries",
        "at most once in 100,000 tries",
        "at most once in 900,000 tries",
        "less than once in a million tries",
    ]


def test_the_reference_shows_every_route_with_its_fields_and_an_example(page, live_service):
    paths = httpx.get(live_service.url + "/openapi.json", trust_env=False).json()["paths"]
    page.get_by_role("link", name="API reference").click()
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    expect(page.locator("article")).to_have_count(len(routes))
    assert sorted(page.locator("h3 code").all_inner_texts()) == sorted(routes)
    for text in ("top_k", "candidates[].score", "-F image=@", "Authorization: Bearer", '"match": true'):
        expect(page.locator("#post-identify")).to_contain_text(text)
