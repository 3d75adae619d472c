"""Where the palm is in a picture of a hand.

Both locators give a baseline, which joins the valleys beside the two middle fingers. The networks cope with clutter
and closed fingers; the outline serves where only stubs of fingers are in view. The palm square hangs from the baseline.
"""

from dataclasses import dataclass

import numpy as np

from thenar.arrays import Pixels
from thenar.imaging import hands
from thenar.imaging.colour import could_be_daylight
from thenar.imaging.geometry import Square
from thenar.imaging.networks import Scene, Skeleton
from thenar.imaging.outline import baseline_from_outline
from thenar.imaging.palm import Hand
from thenar.imaging.refusals import refusal
from thenar.imaging.valleys import on_valleys, span_by_breadth

# In lengths of the baseline.
_PALM_SIDE = 1.3
_PALM_DEPTH = 0.8
_DISAGREEMENT = 0.25  # between the locators, past which one has taken the wrong valley
_BY_WRIST = (0.82, 1.2)  # what the wrist may make of the length; past these, a sleeve or shadow has misled it
_BY_BREADTH = (0.88, 1.08)  # the same for the palm's breadth, which shadow narrows and clutter widens

_DOMINANT = 1.4  # times the length of any other palm in view, so twice its area
_CLOSE_UP = 0.3  # of the picture's shorter side: a baseline so long leaves no room for the fingers


@dataclass(frozen=True)
class Sighting:
    square: Square
    skeleton: Skeleton | None  # None where the outline alone showed the hand

    @property
    def hand(self) -> Hand | None:
        return hands.side_of(self.skeleton) if self.skeleton else None


def find_palm(pixels: Pixels, *, thorough: bool = True) -> Sighting | None:
    """None if there is no hand. Raises if there are hands but no one palm to take."""
    scene = Scene(pixels, toned=not could_be_daylight(pixels))
    found = hands.at_first_sight(scene)
    certain = list(filter(hands.is_certain, found))
    if any(hands.shows_fingers(hand, pixels) for hand in certain):
        return by_landmarks(pixels, _chosen(found))
    # Without fingers to go by the networks are less exact, but they do not take the thumb for a finger.
    outlined, sure = baseline_from_outline(pixels)
    close_up = outlined is not None and outlined.side > _CLOSE_UP * min(pixels.shape[:2])
    if outlined and sure and close_up and not any(_contradicts(pixels, hand, outlined) for hand in certain):
        return Sighting(_below(outlined), None)
    if not found and thorough:
        found = hands.after_a_search(scene)
    if found:
        return by_landmarks(pixels, _chosen(found))
    return Sighting(_below(outlined), None) if outlined else None


def _below(baseline: Square) -> Square:
    return baseline.moved(down=_PALM_DEPTH, scale=_PALM_SIDE)


def _contradicts(pixels: Pixels, hand: Skeleton, outlined: Square) -> bool:
    exact, valleys = on_valleys(pixels, hands.baseline_of(hand))
    return valleys == 2 and outlined.offset_from(exact) > _DISAGREEMENT


def _chosen(found: list[Skeleton]) -> Skeleton:
    palms = sorted(filter(hands.is_open, found), key=hands.size_of, reverse=True)
    if not palms:
        raise refusal("hand_closed")
    if len(palms) > 1 and hands.size_of(palms[0]) < _DOMINANT * hands.size_of(palms[1]):
        raise refusal("several_hands")
    return palms[0]


def by_landmarks(pixels: Pixels, hand: Skeleton) -> Sighting:
    """Fingers, wrist and breadth each move a little from one picture to the next. Their mean moves least."""
    rough = hands.baseline_of(hand)
    exact, valleys = on_valleys(pixels, rough)
    by_fingers = Square.between(*(rough.ends + exact.ends) / 2) if valleys == 2 else rough
    by_wrist = hands.implied_by_wrist(by_fingers, hand)
    turned = Square.facing(-by_fingers.down - by_wrist.down, by_fingers.centre, by_fingers.side)
    by_breadth = span_by_breadth(pixels, turned)
    lengths = [1, np.clip(by_wrist.side / by_fingers.side, *_BY_WRIST), np.clip(by_breadth, *_BY_BREADTH)]
    return Sighting(_below(turned.moved(scale=float(np.mean(lengths)))), hand)
