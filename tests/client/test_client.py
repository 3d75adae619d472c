import socket
import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import PIL.Image
import pytest

import thenar
from tests.palms import drawn
from tests.users import AWKWARD_IDS, client_of_new_gallery, photo
from thenar.client import Client, ServiceError, ThenarError
from thenar.lab.drawing.hand import draw_hand
from thenar.lab.drawing.palm import draw_palm


@pytest.fixture
def client(live_service):
    with client_of_new_gallery(live_service, capture="roi") as client:
        yield client


def refusal(call, *arguments, **options):
    with pytest.raises(ThenarError) as caught:
        call(*arguments, **options)
    return caught.value


def test_takes_bytes_paths_and_names_of_files(client, tmp_path):
    for shot in (1, 2):
        (tmp_path / f"{shot}.png").write_bytes(drawn(1, shot))
    assert client.enroll("alice", drawn(1, 0), tmp_path / "1.png", str(tmp_path / "2.png")).samples == 3
    assert client.identify(bytearray(drawn(1, 3))).user_id == "alice"
    assert client.verify("alice", drawn(1, 3), threshold=0.55).threshold == 0.55


def test_pixels_score_as_their_file_does_in_the_library(client):
    expected = thenar.compare(photo(1), draw_hand(1, 1)).score
    for pixels in (draw_hand(1, 1)[..., ::-1], PIL.Image.fromarray(draw_hand(1, 1))):
        assert client.compare(photo(1), pixels, capture="hand").score == pytest.approx(expected, abs=1e-3)
    assert refusal(client.identify, None).code == "not_an_image"


def test_a_list_is_one_burst(client):
    frames = [draw_palm(1, shot) for shot in range(4)]
    assert len(client.enroll("alice", frames).images) == 1
    assert client.identify([b"not a picture", draw_palm(1, 5)]).user_id == "alice"
    assert client.verify("alice", [drawn(1, 5)]).match
    assert refusal(client.identify, frames, live=True).code == "not_live"
    assert refusal(client.enroll, "bob", frames, drawn(2)).code == "invalid_request"
    assert refusal(client.identify, []).code == "invalid_request"


def test_several_changes_at_once_with_times_in_any_form(client):
    client.enroll("alice", drawn(1))
    tomorrow = datetime.now().replace(microsecond=0) + timedelta(days=1)
    user = client.change_user("alice", user_id="ada", attributes={"plan": None}, suspended_until=tomorrow)
    assert (user.user_id, user.attributes, user.suspended_until) == ("ada", {"plan": None}, tomorrow.astimezone(UTC))
    assert client.identify(drawn(1, 1)).reason == "suspended"
    assert list(client.audit(since=tomorrow.date() + timedelta(days=1))) == []
    assert client.change_user("ada", suspended_until=None).attributes == {"plan": None}
    assert client.identify(drawn(1, 1)).user_id == "ada"


def test_one_id_is_not_a_list_of_its_letters(client):
    client.enroll("a", drawn(1))
    refusal(client.delete_many, "ab")
    assert client.delete_many([]).erased == []
    erasure = client.delete_many(iter(["a", "b", "a"]))
    assert (erasure.erased, erasure.unknown) == (["a"], ["b"])


@pytest.mark.parametrize(("palm", "match"), [(1, True), (2, False)])
def test_no_match_is_an_answer_and_is_false(client, palm, match):
    client.enroll("alice", drawn(1))
    probe = drawn(palm, 1)
    for answer in (client.identify(probe), client.verify("alice", probe), client.compare(drawn(1), probe)):
        assert answer.match is bool(answer) is match


def test_capture_overrides_the_gallerys(client):
    assert client.compare(photo(1, 0), photo(1, 1), capture="hand").match
    assert client.inspect(photo(1), capture="hand").usable


@pytest.mark.parametrize("user_id", AWKWARD_IDS)
def test_any_id_can_be_enrolled_read_and_deleted(client, user_id):
    client.enroll(user_id, drawn(1))
    assert client.verify(user_id, drawn(1, 1)).user_id == user_id
    assert client.get_user(user_id).user_id == user_id
    assert [user.user_id for user in client.list_users(search=user_id)] == [user_id]
    assert client.export_user(user_id).user_id == user_id
    client.delete(user_id)
    assert list(client.list_users()) == []


@pytest.mark.parametrize("user_id", ["", ".", "..", "../galleries/{gallery}", "alice/", "alice?", "x/../alice"])
def test_an_id_is_never_read_as_a_path(client, user_id):
    client.enroll("alice", drawn(1))
    refusal(client.delete, user_id.format(gallery=client.gallery))
    assert client.get_user("alice").samples == 1


def test_a_refusal_carries_code_status_and_the_image_at_fault(client):
    error = refusal(client.enroll, "alice", drawn(1), b"not a picture")
    assert isinstance(error, ServiceError)
    assert (error.code, error.status, error.image) == ("unsupported_image", 415, 1)


def test_a_lockout_says_how_long_to_wait(client, live_service):
    client.enroll("alice", drawn(1))
    with Client(live_service.url, client.create_key("match", gallery=client.gallery).key) as door:
        assert not any(door.verify("alice", drawn(2)).match for _ in range(5))
        error = refusal(door.verify, "alice", drawn(2))
    assert error.status == 429
    assert 0 < error.retry_after <= 30


def test_bands_go_as_a_mapping(live_service):
    with client_of_new_gallery(live_service, capture="roi", bands=["green", "nir"]) as client:
        client.enroll("alice", {"green": drawn(1), "nir": drawn(2)})
        assert client.identify({"nir": drawn(2, 1), "green": drawn(1, 1)}).match
        assert not client.identify({"nir": drawn(1, 1), "green": drawn(2, 1)}).match


def test_lists_run_past_the_first_page(client):
    made = {client.create_key("match", gallery=client.gallery).id for _ in range(120)}
    assert sorted(key.id for key in client.list_keys() if key.gallery == client.gallery) == sorted(made)
    client.delete_gallery(client.gallery)
    assert client.gallery not in [gallery.name for gallery in client.list_galleries()]


def test_a_revoked_key_is_refused_and_audited(client, live_service):
    key = client.create_key("match", gallery=client.gallery)
    client.revoke_key(key.id)
    with Client(live_service.url, key.key) as door:
        assert refusal(door.identify, drawn(1)).status == 401
    assert len(list(client.audit())) == 3  # the gallery, the key and its end


def test_address_and_key_come_from_the_environment_and_skip_proxies_on_loopback(live_service, monkeypatch):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{nobody.getsockname()[1]}")
        monkeypatch.setenv("THENAR_URL", live_service.url + "/")
        monkeypatch.setenv("THENAR_KEY", live_service.admin_key + "\r\n")
        with Client() as client:
            assert "default" in [gallery.name for gallery in client.list_galleries()]


@pytest.mark.parametrize("key", ["", "hush\nhush", "hushé"])
def test_a_malformed_key_is_refused_without_being_quoted(key):
    error = refusal(Client, key=key)
    assert error.code == "no_key"
    assert "hush" not in error.detail


@pytest.mark.parametrize("url", ["localhost:8000", "http://localhost:port"])
def test_a_malformed_address_is_refused(url):
    assert refusal(Client, url, "key").code == "bad_url"


def test_another_kind_of_server_is_told_apart(tmp_path):
    (tmp_path / "users").write_text("<html>")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with Client(f"http://127.0.0.1:{server.server_port}", "key") as client:
            errors = [refusal(list, client.list_users()), refusal(client.get_user, "alice")]
        server.shutdown()
    assert [(error.code, error.status) for error in errors] == [("unexpected_answer", 200), ("unexpected_answer", 404)]
