import unicodedata

import numpy as np
import pytest

from tests.palms import drawn, png
from tests.service.calls import refusal, shots
from thenar.engine.enrolment import MAX_IMAGES, MAX_SAMPLES
from thenar.service import enrolment


def test_the_answer(admin):
    reply = admin.enroll("alice", shots(1))
    answer = reply.json()
    images = answer.pop("images")
    assert (reply.status_code, answer) == (
        201,
        {"user_id": "alice", "gallery": admin.gallery, "samples": 3, "added": 3},
    )
    assert [(0 < image["quality"] <= 1, np.shape(image["roi"])) for image in images] == [(True, (4, 2))] * 3


def test_one_bad_image_stops_all_and_is_named(admin):
    reply = admin.enroll("alice", [drawn(1), png(np.zeros((128, 128), np.uint8)), drawn(1, 1)])
    assert (reply.status_code, reply.json()["image"]) == (422, 1)
    assert admin.users() == {}


@pytest.mark.parametrize("again", [{}, {"append": "true"}])
@pytest.mark.parametrize("numbers", [(0, 1, 2), (2, 0)])
def test_a_retry_adds_nothing(admin, numbers, again):
    admin.enroll("alice", shots(1))
    reply = admin.with_key("enroll").enroll("alice", shots(1, *numbers), **again)
    assert (reply.status_code, reply.json()["samples"], reply.json()["added"]) == (201, 3, 0)
    assert admin.users() == {"alice": 3}


def test_an_image_sent_twice_is_one_sample(admin):
    assert admin.enroll("alice", shots(1, 0, 0, 1)).json()["samples"] == 2


def test_an_existing_id_is_not_overwritten(admin):
    admin.enroll("alice", shots(1))
    assert refusal(admin.enroll("alice", shots(1, 0, 4))) == (409, "user_exists")
    assert refusal(admin.enroll("alice", shots(2))) == (409, "user_exists")
    assert admin.users() == {"alice": 3}


def test_appending_takes_only_the_users_own_palm(admin):
    clerk = admin.with_key("enroll")
    clerk.enroll("alice", shots(1))
    assert clerk.enroll("alice", shots(1, 2, 4), append="true").json()["samples"] == 4

    mixed = clerk.enroll("alice", [drawn(1, 5), drawn(2)], append="true")
    assert (*refusal(mixed), mixed.json()["image"]) == (409, "palm_mismatch", 1)
    assert refusal(clerk.enroll("bob", shots(2), append="true")) == (404, "unknown_user")
    assert admin.users() == {"alice": 4}


def test_a_second_hand_is_added_by_force_and_audited(admin):
    admin.enroll("alice", shots(1))
    assert admin.enroll("alice", shots(2), append="true", force="true").json()["samples"] == 6
    assert (admin.who(1), admin.who(2)) == ("alice", "alice")
    last = admin.get("/audit", gallery=admin.gallery).json()["items"][-1]
    assert (last["action"], last["user_id"], last["details"]) == ("user.append", "alice", {"samples": 3, "force": True})


def test_replacing_swaps_all_samples(admin):
    admin.enroll("alice", shots(1))
    admin.enroll("bob", shots(3))
    assert admin.enroll("alice", shots(1, 0, 4), replace="true").json()["samples"] == 2
    assert admin.enroll("alice", shots(2, 0), replace="true").json()["samples"] == 1
    assert (admin.who(1), admin.who(2)) == (None, "alice")

    assert refusal(admin.enroll("alice", shots(3, 4), replace="true")) == (409, "palm_already_enrolled")
    assert admin.who(2) == "alice"


@pytest.mark.parametrize("flag", ["force", "replace"])
def test_only_an_admin_may_force_or_replace(admin, flag):
    assert refusal(admin.with_key("enroll").enroll("alice", shots(1), **{flag: "true"})) == (403, "forbidden")


def test_a_palm_is_enrolled_once_and_only_an_admin_is_told_whose(admin):
    admin.enroll("alice", shots(1))
    told, untold = admin.enroll("eve", shots(1, 4)), admin.with_key("enroll").enroll("eve", shots(1, 4))
    assert refusal(told) == refusal(untold) == (409, "palm_already_enrolled")
    assert told.json()["user_id"] == "alice"
    assert "alice" not in untold.text
    assert admin.enroll("eve", shots(1, 4), force="true").status_code == 201


def test_a_palm_enrolled_during_the_search_is_still_noticed(admin, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.undo()
        suspects = enrolment._find_suspects(*arguments)
        admin.enroll("alice", shots(1)).raise_for_status()
        return suspects

    monkeypatch.setattr(enrolment, "_find_suspects", overtaken)
    assert refusal(admin.enroll("eve", shots(1, 4))) == (409, "palm_already_enrolled")


def test_an_appended_picture_goes_where_identify_would_give_it(admin):
    admin.enroll("alice", shots(1, 0))
    admin.enroll("twin", shots(1, 1), force="true")
    assert admin.enroll("alice", [drawn(1, 0) + b"again"], append="true").status_code == 201
    assert refusal(admin.enroll("alice", [drawn(1, 1)], append="true")) == (409, "palm_already_enrolled")


@pytest.mark.parametrize(
    ("palms", "blamed"), [([1, 1, 2], {2}), ([2, 1, 1], {0}), ([1, 2, 3], {0, 1, 2}), ([1, 2, 1, 2, 3], {4})]
)
def test_a_strangers_picture_cannot_be_slipped_in(admin, palms, blamed):
    images = [drawn(palm, shot) for shot, palm in enumerate(palms)]
    reply = admin.enroll("alice", images)
    assert refusal(reply) == (422, "different_palms")
    assert reply.json()["image"] in blamed
    assert admin.enroll("alice", images, force="true").status_code == 201


@pytest.mark.parametrize("palms", [[1, 2], [1, 2, 1, 2, 1]])
def test_both_hands_can_be_enrolled_together(admin, palms):
    assert admin.enroll("alice", [drawn(palm, shot) for shot, palm in enumerate(palms)]).status_code == 201
    assert [admin.identify(drawn(palm, 9)).json()["user_id"] for palm in (1, 2, 3)] == ["alice", "alice", None]


def test_a_second_hand_that_is_somebody_elses_is_refused(admin):
    admin.enroll("bob", shots(2, 0))
    assert refusal(admin.enroll("alice", [drawn(1), drawn(2, 1)])) == (409, "palm_already_enrolled")


def test_the_limits_on_images_and_samples(admin):
    assert refusal(admin.enroll("alice", [drawn(1)] * (MAX_IMAGES + 1))) == (422, "too_many_images")
    assert refusal(admin.enroll("alice", [b""] * 200)) == (422, "too_many_images")
    for start in range(0, MAX_SAMPLES, MAX_IMAGES):
        images = shots(1, *range(start, min(start + MAX_IMAGES, MAX_SAMPLES)))
        admin.enroll("alice", images, append=start > 0, force="true").raise_for_status()
    assert refusal(admin.enroll("alice", shots(1, MAX_SAMPLES), append="true")) == (422, "too_many_samples")
    assert admin.enroll("alice", shots(1)).json()["samples"] == MAX_SAMPLES


def test_any_id_that_can_be_enrolled_can_be_read_and_deleted(admin):
    ids = ["a/b", "50%", "%2F", "[x]", "José", "007", "/a//b/", "a b+c?d#e", "..a", "名前", "'; --", "é" * 128]
    for user_id in ids:
        assert admin.enroll(user_id, shots(1, 0)).json()["user_id"] == user_id
        assert admin.user(user_id).json()["user_id"] == user_id
        assert admin.delete(user_id).status_code == 204
        assert refusal(admin.user(user_id)) == refusal(admin.delete(user_id)) == (404, "unknown_user")


def test_ids_are_compared_in_nfc(admin):
    decomposed = unicodedata.normalize("NFD", "José")
    assert admin.enroll(decomposed, shots(1, 0)).json()["user_id"] == "José"
    assert admin.verify("José", drawn(1, 3)).json()["match"]
    assert admin.delete(decomposed).status_code == 204


def test_ids_that_are_refused(admin):
    for user_id in ["", " a", "a ", "a\n", "a\0b", "a\u202eb", ".", "..", "a/../b", "a/.", "x" * 129]:
        assert refusal(admin.enroll(user_id, shots(1, 0))) == (422, "invalid_request"), user_id
