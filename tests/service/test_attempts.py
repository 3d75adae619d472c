from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from tests.palms import drawn
from tests.service.calls import Caller, in_process, refusal, shots
from thenar.matching.scale import false_match_rate
from thenar.service import guessing
from thenar.store import tables
from thenar.store.store import open_store

OWN, OTHER = drawn(1, 3), drawn(2)


@pytest.fixture
def door(admin):
    admin.enroll("alice", shots(1, 0))
    return admin.with_key("match")


def fail(caller, times):
    return [caller.verify("alice", OTHER).status_code for _ in range(times)]


def let_pass(settings, seconds):
    store = open_store(settings)
    with store.writing() as tx:
        tx.sql.execute(update(tables.users).values(tried_at=tables.users.c.tried_at - seconds))
        tx.sql.execute(update(tables.misses).values(at=tables.misses.c.at - seconds))
    store.close()


def test_five_failures_pause_that_user_for_all_but_admins(admin, door):
    admin.enroll("bob", shots(3, 0))
    assert fail(door, 6) == [200] * 5 + [429]
    paused = admin.with_key("enroll").verify("alice", OWN)
    assert refusal(paused) == (429, "too_many_attempts")
    assert 0 < int(paused.headers["retry-after"]) <= 30
    assert door.verify("bob", drawn(3, 3)).json()["match"]
    assert admin.verify("alice", OWN).json()["match"]


def test_a_match_starts_the_count_again(door):
    fail(door, 4)
    assert door.verify("alice", OWN).json()["match"]
    assert fail(door, 6) == [200] * 5 + [429]


def test_refused_pictures_and_admins_do_not_count(admin, door):
    fail(admin, 6)
    assert {door.verify("alice", b"no picture").status_code for _ in range(6)} == {415}
    assert fail(door, 1) == [200]


def test_no_cheap_request_resets_the_count(admin, door):
    fail(door, 4)
    assert admin.with_key("match", min_threshold=0.0).verify("alice", OTHER, threshold=0).json()["match"]
    assert admin.with_key("enroll").enroll("alice", shots(1, 0), append="true").status_code == 201
    door.verify("alice", b"no picture")
    assert fail(door, 2) == [200, 429]


def test_appending_is_no_way_round_the_limit(admin, door):
    clerk = admin.with_key("enroll")
    assert [clerk.enroll("alice", [OTHER], append="true").status_code for _ in range(6)] == [409] * 5 + [429]


def test_parallel_tries_earn_no_more_answers(door):
    with ThreadPoolExecutor(12) as pool:
        statuses = sorted(pool.map(lambda _: door.verify("alice", OTHER).status_code, range(12)))
    assert statuses == [200] * 5 + [429] * 7


def test_limits_are_shared_by_replicas_and_end_with_time(settings):
    settings = settings.model_copy(update={"misses_per_minute": 3})
    with in_process(settings) as one, in_process(settings) as two:
        admin = Caller(one).in_new_gallery("door")
        admin.enroll("alice", shots(1, 0))
        door = admin.with_key("match")
        twin = Caller(two, door.key, "door")

        assert fail(door, 3) + fail(twin, 3) == [200] * 5 + [429]
        let_pass(settings, 30)
        assert fail(twin, 2) == [200, 429]

        assert [door.identify(OWN).status_code for _ in range(4)] == [200] * 4
        with ThreadPoolExecutor(8) as pool:
            statuses = sorted(pool.map(lambda caller: caller.identify(OTHER).status_code, [door, twin] * 4))
        assert statuses == [200] * 3 + [429] * 5
        assert twin.identify(OWN).json()["threshold"] == pytest.approx(0.7)
        assert admin.with_key("match").identify(OTHER).status_code == 200
        let_pass(settings, 60)
        assert door.who(1) == "alice"


def test_past_the_limit_a_match_must_be_better_by_what_the_further_tries_are_worth(settings, monkeypatch):
    monkeypatch.setattr(guessing, "FURTHER_TRIES", 4)
    with in_process(settings.model_copy(update={"misses_per_minute": 1})) as client:
        admin = Caller(client).in_new_gallery("door")
        admin.enroll("alice", shots(1, 0))
        door = admin.with_key("match")
        score = door.identify(OWN).json()["score"]
        assert door.identify(OWN, threshold=score - 0.19).json()["match"]
        assert door.identify(OTHER).status_code == 200

        assert door.identify(OWN, threshold=score - 0.21).json()["match"]
        narrowly, strangely = door.identify(OWN, threshold=score - 0.19), door.identify(OTHER)
        assert refusal(narrowly) == refusal(strangely) == (429, "too_many_attempts")
        assert narrowly.json().keys() == strangely.json().keys()

        assert door.who(1) == "alice"
        door.identify(OTHER)
        assert refusal(door.identify(OWN)) == (429, "too_many_attempts")


def test_the_raise_pays_for_the_further_tries():
    assert guessing.FURTHER_TRIES * false_match_rate(0.5 + guessing.RAISED_BY) == pytest.approx(false_match_rate(0.5))


def test_a_clock_that_is_set_back_prolongs_no_pause(settings):
    with in_process(settings.model_copy(update={"misses_per_minute": 1})) as client:
        admin = Caller(client).in_new_gallery("door")
        admin.enroll("alice", shots(1, 0))
        door = admin.with_key("match")
        assert fail(door, 6)[-1] == [door.identify(OTHER).status_code for _ in range(2)][-1] == 429
        let_pass(settings, -3600)
        assert fail(door, 2) == [door.identify(OTHER).status_code for _ in range(2)] == [200, 429]
