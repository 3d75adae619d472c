"""Where the palm is in a picture of a hand.

The networks cope with clutter, closed fingers and tilt. They do not know a contact scanner's picture, which shows only
stubs of fingers, so there the palm is found by its outline.
"""

from dataclasses import dataclass

from thenar.common.arrays import Pixels
from thenar.errors import ApiCode, UnusableImageError
from thenar.imaging.finding import hands, posture
from thenar.imaging.finding.networks import Scene, Skeleton
from thenar.imaging.finding.outline import is_a_scan, scanned_palm
from thenar.imaging.geometry import Square
from thenar.imaging.palm import Hand
from thenar.imaging.refusals import ADVICE, refusal

_DOMINANT = 1.4  # times the length of any other palm in view, so twice its area


@dataclass(frozen=True)
class Sighting:
    """A palm, and where it lies in its picture."""

    square: Square
    skeleton: Skeleton | None  # None where the outline alone showed the hand
    is_sure: bool  # that this is a palm; if not, it may be tried for a match but must never be enrolled

    @classmethod
    def of(cls, hand: Skeleton) -> "Sighting":
        """Raises unless the hand shows an open palm."""
        if fault := posture.fault_of(hand):
            raise PostureError(fault, hand)
        return cls(posture.palm_square(hand), hand, posture.is_surely_a_palm(hand))

    @property
    def hand(self) -> Hand | None:
        return posture.which_hand(self.skeleton) if self.skeleton else None


class PostureError(UnusableImageError):
    """The refusal of a hand that is closed or turned away."""

    def __init__(self, code: ApiCode, skeleton: Skeleton) -> None:
        super().__init__(code, ADVICE[code])
        self.skeleton = skeleton


def find_palm(pixels: Pixels, *, thorough: bool = True) -> Sighting | None:
    """None if there is no hand. Raises if there are hands but no one palm to take."""
    scene = Scene.of(pixels)
    found = hands.at_first_sight(scene)
    is_settled = any(posture.is_surely_a_palm(hand) or posture.is_surely_a_back(hand) for hand in found)
    if not is_settled and (square := scanned_palm(scene.pixels)) and not _is_contradicted(square, found):
        # An outline alone cannot tell a palm from a back, a brow or a wall. But a scanner shows nothing else.
        return Sighting(square, None, is_sure=scene.toned and (bool(found) or is_a_scan(scene.pixels, square)))
    if not found and thorough:
        found = hands.after_a_search(scene)
    return Sighting.of(_chosen(found)) if found else None


def _is_contradicted(square: Square, found: list[Skeleton]) -> bool:
    """The outline may take the thumb for a finger, which the networks never do."""
    clear = (hand for hand in found if posture.which_hand(hand) or hand.presence > 0.97)  # a scan's stubs stay below
    palms = filter(posture.is_believable, clear)
    return any(square.offset_from(posture.palm_square(hand)) > 1 / 3 for hand in palms)


def _chosen(found: list[Skeleton]) -> Skeleton:
    """The nearest open palm, or else the nearest hand."""
    found = sorted(found, key=lambda hand: hand.size, reverse=True)
    palms = [hand for hand in found if posture.fault_of(hand) is None]
    if len(palms) > 1 and palms[0].size < _DOMINANT * palms[1].size:
        raise refusal("several_hands")
    return (palms or found)[0]
