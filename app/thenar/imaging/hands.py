"""Hands as the networks see them: which are in the picture, and where the valleys of each should lie."""

from collections.abc import Iterator

import numpy as np

from thenar.arrays import Doubles, Mask, Pixels
from thenar.imaging.geometry import Square, length, quarter_turn, whole
from thenar.imaging.networks import KNUCKLES, WRIST, Scene, Skeleton, propose, skeleton_in, view_of

_LEAST_PRESENCE = 0.8
_SURE = 0.9
_MOST_LOOKS = 4
_SETTLED = 0.1  # in lengths of the baseline
_USUAL_VIEW = 1.3  # the detector wants room round a hand
_NEAR_VIEW = 2.2
_FAR_VIEW = 0.5
# Where the wrist usually lies from the middle of the baseline, in its lengths. Aside is away from the thumb.
_WRIST_BELOW = 2.0
_WRIST_ASIDE = 0.39


def usual_view(scene: Scene) -> Square:
    return whole(scene.pixels).moved(scale=_USUAL_VIEW)


def further_views(scene: Scene) -> Iterator[Square]:
    """For a hand that overflows the picture, then overlapping tiles for one that is small in it."""
    frame = whole(scene.pixels)
    yield frame.moved(scale=_NEAR_VIEW)
    height, width = scene.pixels.shape[:2]
    side = _FAR_VIEW * frame.side
    yield frame.moved(scale=_FAR_VIEW)
    for y in _tile_centres(height, side):
        for x in _tile_centres(width, side):
            yield Square(np.array([x, y]), np.array([side, 0]))


def _tile_centres(extent: int, side: float) -> list[float]:
    count = 1 + max(0, int(np.ceil((extent - side) / (0.6 * side))))
    return [extent / 2] if count == 1 else list(np.linspace(side / 2, extent - side / 2, count))


def hands_in(scene: Scene, view: Square) -> list[Skeleton]:
    hands: list[Skeleton] = []
    for proposal in propose(scene, view):
        palm = proposal.moved(down=0.2).centre
        if not any(_covers(hand, palm) for hand in hands):
            hand = confirmed(scene, proposal)
            if hand is not None and not any(_covers(other, hand.joints[KNUCKLES[1]]) for other in hands):
                hands.append(hand)
    return hands


def confirmed(scene: Scene, view: Square) -> Skeleton | None:
    """The hand in that view. Each look centres the next until they agree, so that the first view matters little."""
    hand = skeleton_in(scene, view)
    for _ in range(_MOST_LOOKS - 1):
        if hand.presence < 0.5:
            return None
        earlier, hand = hand, skeleton_in(scene, view_of(hand))
        if baseline_of(hand).offset_from(baseline_of(earlier)) < _SETTLED:
            break
    return hand if hand.presence >= _LEAST_PRESENCE else None


def _covers(hand: Skeleton, point: Doubles) -> bool:
    x, y = baseline_of(hand).from_picture(point)
    return bool(abs(x) < 1 and -1.5 < y < 2)


def baseline_of(hand: Skeleton) -> Square:
    """A valley lies a third of the way from the knuckles beside it to those fingers' middle joints."""
    roots = (2 * hand.joints[KNUCKLES] + hand.joints[np.add(KNUCKLES, 1)]) / 3
    by_index, by_little = roots[:2].mean(axis=0), roots[2:].mean(axis=0)
    return Square.between(by_index, by_little) if _thumb_is_left(hand) else Square.between(by_little, by_index)


def steadied(baseline: Square, hand: Skeleton) -> Square:
    """Average a baseline with the one that the wrist implies. Valleys move with the fingers; the wrist does not."""
    to_wrist = hand.joints[WRIST] - baseline.centre
    aside = _WRIST_ASIDE if _thumb_is_left(hand) else -_WRIST_ASIDE
    implied = complex(*to_wrist) / complex(aside, _WRIST_BELOW)
    across = (baseline.across + np.array([implied.real, implied.imag])) / 2
    return Square(baseline.centre, across)


def in_view(hand: Skeleton, pixels: Pixels) -> Mask:
    """Which joints were seen, and not merely guessed beyond the picture's edge."""
    margin = 0.03 * size_of(hand)
    return np.all((hand.joints > margin) & (hand.joints < np.subtract(pixels.shape[1::-1], margin)), axis=1)


def shows_back(hand: Skeleton, pixels: Pixels) -> bool:
    """A palm with its thumb on the left is a left hand's, so a sure right hand that lies so is seen from behind."""
    behind = hand.right if _thumb_is_left(hand) else 1 - hand.right
    return behind > _SURE and bool(in_view(hand, pixels)[WRIST + 1 :].all())


def is_open(hand: Skeleton) -> bool:
    """Whether the fingertips are clear of the palm."""
    tips = baseline_of(hand).from_picture(hand.joints[np.add(KNUCKLES, 3)])
    return bool(np.sum(tips[:, 1] > 0.2) < 2)


def size_of(hand: Skeleton) -> float:
    return length(hand.joints[KNUCKLES[1]] - hand.joints[WRIST])


def _thumb_is_left(hand: Skeleton) -> bool:
    index, middle, _, little = hand.joints[KNUCKLES]
    return bool(quarter_turn(middle - hand.joints[WRIST]) @ (little - index) > 0)
