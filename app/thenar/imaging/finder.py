"""Where the palm is in a picture of a hand.

Both locators give a baseline, which joins the valleys beside the two middle fingers. The networks cope with clutter
and closed fingers; the outline serves where only stubs of fingers are in view. The palm square hangs from the baseline.
"""

import numpy as np

from thenar.arrays import Pixels
from thenar.imaging import hands
from thenar.imaging.colour import brightest_channel, could_be_daylight
from thenar.imaging.geometry import Square
from thenar.imaging.networks import KNUCKLES, Scene, Skeleton
from thenar.imaging.outline import baselines_from_outline
from thenar.imaging.refusals import refusal
from thenar.imaging.valleys import breadth, valley_bottoms

# In lengths of the baseline.
_PALM_SIDE = 1.3
_PALM_DEPTH = 0.8
_USUAL_BREADTH = 1.85
_DOMINANT = 1.4  # times the length of any other palm in view, so twice its area


def find_palm(pixels: Pixels, *, thorough: bool = True) -> Square | None:
    """The palm square, or None if there is no hand. Raises if there are hands but no one palm to take."""
    baseline = _baseline(pixels, thorough)
    return None if baseline is None else baseline.moved(down=_PALM_DEPTH, scale=_PALM_SIDE)


def _baseline(pixels: Pixels, thorough: bool) -> Square | None:
    scene = Scene(pixels, toned=not could_be_daylight(pixels))
    found = hands.hands_in(scene, hands.usual_view(scene))
    if not any(hands.in_view(hand, pixels)[np.add(KNUCKLES, 1)].sum() >= 3 for hand in found):
        # Without fingers to go by the networks are less exact, but they do not take the thumb for a finger.
        outlined = _by_outline(pixels)
        if outlined and not any(_contradicts(pixels, hand, outlined) for hand in found):
            return outlined
    if not found and thorough:
        found = _search_further(scene)
    return _by_landmarks(pixels, _chosen(found, pixels)) if found else None


def _contradicts(pixels: Pixels, hand: Skeleton, outlined: Square) -> bool:
    exact = _on_valleys(pixels, hands.baseline_of(hand))
    return exact is not None and outlined.offset_from(exact) > 0.25


def _search_further(scene: Scene) -> list[Skeleton]:
    if scene.pixels.ndim == 3:
        other = Scene(scene.pixels, not scene.toned)
        if found := hands.hands_in(other, hands.usual_view(other)):
            return found
    return next(filter(None, (hands.hands_in(scene, view) for view in hands.further_views(scene))), [])


def _chosen(found: list[Skeleton], pixels: Pixels) -> Skeleton:
    palms = [hand for hand in found if hands.is_open(hand) and not hands.shows_back(hand, pixels)]
    if not palms:
        raise refusal("back_of_hand" if hands.is_open(max(found, key=hands.size_of)) else "hand_closed")
    largest, *others = sorted(palms, key=hands.size_of, reverse=True)
    if others and hands.size_of(largest) < _DOMINANT * hands.size_of(others[0]):
        raise refusal("several_hands")
    return largest


def _by_landmarks(pixels: Pixels, hand: Skeleton) -> Square:
    rough = hands.baseline_of(hand)
    exact = _on_valleys(pixels, rough)
    if exact is None:
        return hands.steadied(rough, hand)
    baseline = hands.steadied(Square.between(*(rough.ends + exact.ends) / 2), hand)
    narrower = _sized_by_breadth(pixels, baseline)  # a wider reading may include the thumb, or clutter
    return narrower if narrower and narrower.side < baseline.side else baseline


def _by_outline(pixels: Pixels) -> Square | None:
    for rough in baselines_from_outline(brightest_channel(pixels)):
        closer = _on_valleys(pixels, rough)
        if closer and (baseline := _sized_by_breadth(pixels, _on_valleys(pixels, closer) or closer)):
            return baseline
    return None


def _sized_by_breadth(pixels: Pixels, baseline: Square) -> Square | None:
    """Spread fingers draw the valleys apart, so the palm's breadth is the better measure, where its edges show."""
    scale = breadth(pixels, baseline) / _USUAL_BREADTH
    return baseline.moved(scale=scale) if 0.68 < scale < 1.12 else None


def _on_valleys(pixels: Pixels, rough: Square) -> Square | None:
    left, right = valley_bottoms(pixels, rough)
    return None if left is None or right is None else Square.between(left, right)
