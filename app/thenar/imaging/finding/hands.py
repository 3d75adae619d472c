"""Which hands the networks see in a picture."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from thenar.common.arrays import Doubles
from thenar.imaging.decoding.files import WORKING_SIDE
from thenar.imaging.finding.networks import KNUCKLES, Scene, Skeleton, propose, room_for, skeleton_in
from thenar.imaging.finding.posture import is_surely_a_palm, palm_square
from thenar.imaging.geometry import Square, whole

_LEAST_PRESENCE = 0.8
_DETECTOR_SIDE = 96  # pixels of the picture's shorter side; that finds a palm square of a tenth of it
_GLANCE_SIDE = 64


def at_first_sight(scene: Scene) -> list[Skeleton]:
    """A palm that is held up in daylight shows at half the cost."""
    if not scene.toned and any(map(is_surely_a_palm, near := _detected(scene, _GLANCE_SIDE))):
        return near
    return _detected(scene, _DETECTOR_SIDE)


def after_a_search(scene: Scene) -> list[Skeleton]:
    """The hands that `at_first_sight` misses."""
    return next(filter(None, _further_tries(scene)), [])


def _further_tries(scene: Scene) -> Iterator[list[Skeleton]]:
    """For a hand that overflows the picture, one that hardly stands out, and one that is far away."""
    shorter, longer = sorted(scene.pixels.shape[:2])
    yield _detected(scene, _DETECTOR_SIDE // 2)
    # The second network sees a faint hand far better, if it is shown one that is about centred and upright.
    hand = _confirmed(scene, Square(whole(scene.pixels).centre, np.array([1.13 * shorter, 0])))
    yield [hand] if hand and hand.presence >= 0.95 else []
    if longer >= WORKING_SIDE:  # in a smaller picture, a palm that first sight misses is too small to match
        yield _detected(scene, 4 * _DETECTOR_SIDE * max(shorter, longer // 3) // longer)


def _detected(scene: Scene, shorter_side: int) -> list[Skeleton]:
    hands: list[Skeleton] = []
    for proposal in islice(propose(scene, shorter_side), 3):
        if not any(_covers(hand, proposal.moved(down=0.15).centre) for hand in hands):
            hand = _confirmed(scene, proposal)
            if hand is not None and not any(_covers(other, hand.joints[KNUCKLES[1]]) for other in hands):
                hands.append(hand)
    return hands


def _confirmed(scene: Scene, view: Square) -> Skeleton | None:
    """The hand in that view. Each look frames the next, until the hand fits its view: closely, if it is in doubt."""
    for _ in range(4):
        hand = skeleton_in(scene, view)
        if hand.presence < 0.5:
            return None
        earlier, view = view, room_for(hand)
        is_plain = hand.presence > 0.98 and not 0.2 <= hand.handedness <= 0.8
        if view.offset_from(earlier) < (0.13 if is_plain else 0.04):
            break
    return hand if hand.presence >= _LEAST_PRESENCE else None


def _covers(hand: Skeleton, point: Doubles) -> bool:
    x, y = palm_square(hand).from_picture(point)
    return bool(abs(x) < 0.75 and -1.75 < y < 0.9)
