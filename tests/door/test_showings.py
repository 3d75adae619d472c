import numpy as np
import pytest

from tests.films import FIST, FLAT, NOBODY, opening
from thenar.door.showings import Pace, Showings

ASHA, STRANGER = 1, 4


def bursts_of(frames, live=True):
    """Each burst as the positions of its frames."""
    showings = Showings(live=live)
    bursts = [showings.see(position, frame) for position, frame in enumerate(frames)]
    return [burst for burst in [*bursts, showings.finish()] if burst]


def held(identity, times=1):
    return list(opening(identity)[FLAT:]) * times


def test_a_hand_that_stays_is_one_showing_and_its_burst_begins_before_the_fist():
    assert bursts_of([NOBODY] * 2 + [*opening(ASHA), *held(ASHA, 3)]) == [list(range(14))]


def test_a_hand_that_is_lost_for_a_moment_is_still_one_showing():
    assert len(bursts_of([*held(ASHA), NOBODY, *held(ASHA, 2)])) == 1


def test_a_hand_that_leaves_and_returns_is_two_showings():
    assert bursts_of([*held(ASHA), *[NOBODY] * 3, *held(ASHA)], live=False) == [list(range(8)), list(range(11, 19))]


def test_a_hand_that_closes_and_opens_is_shown_anew():
    first, second = bursts_of([*held(ASHA), *opening(ASHA)[FLAT::-1], *opening(ASHA)[FIST:]])
    assert max(first) == 7 < min(second)


def test_a_stranger_who_follows_at_once_is_a_showing_of_their_own():
    assert bursts_of([*held(ASHA, 2), *held(STRANGER, 2)]) == [list(range(8)), list(range(16, 24))]


def test_a_brief_showing_is_sent_when_it_ends_and_a_passing_hand_is_not():
    assert bursts_of([*held(ASHA)[:4], *[NOBODY] * 3], live=False) == [[0, 1, 2, 3]]
    assert bursts_of([*held(ASHA)[:2], *[NOBODY] * 3, *opening(ASHA)[:FIST]]) == []


@pytest.mark.parametrize(("rate", "kept"), [(5, 50), (10, 100), (15, 100), (25, 100), (30, 100), (60, 100)])
def test_cameras_are_thinned_to_ten_frames_a_second(rate, kept):
    pace = Pace()
    moments = np.arange(10 * rate) / rate + np.random.default_rng(0).uniform(0, 0.01, 10 * rate)
    assert sum(map(pace.is_due, moments)) == pytest.approx(kept, abs=1)
