from tests.palms import drawn
from tests.service.calls import Caller, in_process, refusal, shots


def pages(caller, path, **params):
    found = [caller.get(path, **params).json()]
    while found[-1]["next"] is not None:
        found.append(caller.get(path, after=found[-1]["next"], **params).json())
    return [page["items"] for page in found]


def test_users_are_paged_and_searched(admin):
    for user_id in ["b", "Émile", "50%", "a_b"]:
        admin.enroll(user_id, shots(1, 0), force="true")

    def ids(**params):
        return [[user["user_id"] for user in page] for page in pages(admin, "/users", gallery=admin.gallery, **params)]

    assert ids(limit=2) == [["50%", "a_b"], ["b", "Émile"]]
    assert ids(limit=3) == [["50%", "a_b", "b"], ["Émile"]]
    assert [ids(search=text) for text in ("éMI", "%", "_", "zz")] == [[["Émile"]], [["50%"]], [["a_b"]], [[]]]


def test_galleries_keep_their_users_apart(admin):
    other = admin.in_new_gallery(admin.gallery + "-2")
    admin.enroll("alice", shots(1))
    assert other.who(1) is None
    assert other.enroll("alice", shots(2)).status_code == 201
    other.delete("alice")
    assert admin.who(1) == "alice"


def test_a_gallerys_life(admin):
    path = f"/galleries/{admin.gallery}"
    admin.enroll("alice", shots(1))
    shown = admin.get(path).json()
    assert shown in [gallery for page in pages(admin, "/galleries", limit=7) for gallery in page]
    assert (shown["capture"], shown["method"], shown["users"], shown["samples"]) == ("roi", "hog-sgf", 1, 3)
    assert refusal(admin.post("/galleries", name=admin.gallery)) == (409, "gallery_exists")

    assert admin.request("DELETE", path).status_code == 204
    assert refusal(admin.get(path)) == refusal(admin.identify(drawn(1))) == (404, "unknown_gallery")
    assert admin.in_new_gallery(admin.gallery).who(1) is None


def test_the_default_gallery_can_be_made_anew(settings):
    with in_process(settings) as client:
        admin = Caller(client)
        assert admin.get("/galleries/default").json()["capture"] == "hand"
        admin.request("DELETE", "/galleries/default")
        assert admin.send("/compare", shots(1, 0, 1), capture="roi").json()["match"]
    with in_process(settings) as client:
        Caller(client).in_new_gallery("default")
        assert Caller(client).enroll("alice", shots(1)).json()["gallery"] == "default"


def test_the_audit_trail_says_who_changed_what(admin):
    clerk = admin.with_key("enroll", gallery=admin.gallery)
    request_id = clerk.enroll("alice", shots(1)).headers["x-request-id"]
    clerk.enroll("alice", shots(2))
    clerk.identify(drawn(1, 3))
    admin.delete("alice")

    entries = [entry for page in pages(admin, "/audit", gallery=admin.gallery, limit=3) for entry in page]
    assert [entry["action"] for entry in entries] == ["gallery.create", "key.create", "user.enroll", "user.delete"]
    enrolled = {name: entries[2][name] for name in ("key_id", "request_id", "user_id", "details")}
    assert enrolled == {
        "key_id": clerk.get("/whoami").json()["key_id"],
        "request_id": request_id,
        "user_id": "alice",
        "details": {"samples": 3, "force": False},
    }


def test_a_callers_request_id_is_kept_if_it_is_plain(admin):
    def echoed(request_id):
        return admin.request("GET", "/healthz", headers={"X-Request-ID": request_id}).headers["x-request-id"]

    assert echoed("trace-17") == "trace-17"
    assert echoed('"} evil').isalnum()
