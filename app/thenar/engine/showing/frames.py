"""The frames of a showing, and whether they all show one palm."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from thenar.common.arrays import Pixels
from thenar.engine.advice import advice_for
from thenar.features.line_code import Views, line_code
from thenar.imaging.acquisition import Inspection, inspect_pictures
from thenar.imaging.decoding.files import Picture
from thenar.imaging.finding.fingers import OPEN_HAND, is_closed, is_open, raised_fingers
from thenar.imaging.finding.networks import Skeleton
from thenar.imaging.finding.tracking import carried_over
from thenar.imaging.geometry import whole
from thenar.imaging.liveness.skin import Skin, palm_of
from thenar.imaging.palm import Palm
from thenar.matching.comparer import Comparer
from thenar.matching.scale import SAME_PALM_SCORE


@dataclass(frozen=True)
class Frame:
    """A picture with a hand in it, or a ready crop. What is costly is worked out only when it is asked for."""

    bands: Sequence[Picture]
    hand: Skeleton | None  # in the first band; a crop has none

    @cached_property
    def is_open(self) -> bool:
        return self.hand is None or is_open(self.hand)

    @property
    def is_spread(self) -> bool:
        return self.hand is None or raised_fingers(self.hand) == OPEN_HAND

    @property
    def is_closed(self) -> bool:
        return self.hand is not None and is_closed(self.hand)

    @cached_property
    def inspection(self) -> Inspection:
        return inspect_pictures(self.bands, "hand" if self.hand else "roi", self.hand)

    @property
    def usable(self) -> Palm | None:
        return None if self.inspection.refusal else self.inspection.palm

    @property
    def hands(self) -> list[tuple[Pixels, Skeleton]]:
        return [(band.pixels, carried_over(self.hand, band.pixels)) for band in self.bands if self.hand]

    @cached_property
    def skins(self) -> list[Skin]:
        if self.hand is None:
            return [Skin(band.pixels, whole(band.pixels).moved(scale=0.7)) for band in self.bands]
        return [Skin(pixels, palm_of(hand)) for pixels, hand in self.hands]


class Sameness(Enum):
    FIRST = auto()  # no earlier palm was seen clearly
    SAME = auto()
    STRANGE = auto()  # unlike the palm so far, but it may only be blurred
    UNKNOWN = auto()  # steadily unlike it, and one of the two is too poor for the matcher to tell
    OTHER = auto()


class ShownPalm:
    """The palm of a showing. Frames are compared with the last that the matcher vouched for, so that none can drift."""

    def __init__(self) -> None:
        self._skins: list[Skin] = []
        self._strange: list[Skin] = []  # of the last frame
        self._best: Palm | None = None
        self._is_confirmed = False

    def sameness_of(self, frame: Frame) -> Sameness:
        """Takes each frame of an open hand."""
        strange, self._strange = self._strange, []
        if _are_alike(self._skins, frame.skins):
            if not self._is_confirmed:  # the first open frame is often still cupped
                self._skins, self._is_confirmed = frame.skins, True
            return Sameness.SAME
        if not self._is_confirmed:
            self._skins, self._best = frame.skins, None
            return Sameness.FIRST
        if not _are_alike(strange, frame.skins):
            self._strange = frame.skins
            return Sameness.STRANGE
        self._skins, best, palm = frame.skins, self._best, frame.usable
        if best and palm and Comparer(Views.of(palm)).score(line_code(best)[None]) >= SAME_PALM_SCORE:
            return Sameness.SAME
        self._best = None
        is_clear = best and palm and not (advice_for(best) or advice_for(palm))
        return Sameness.OTHER if is_clear else Sameness.UNKNOWN

    def remember(self, palm: Palm) -> None:
        if self._best is None or palm.quality > self._best.quality:
            self._best = palm


def _are_alike(earlier: Sequence[Skin], later: Sequence[Skin]) -> bool:
    return bool(earlier) and all(first.is_like(second) for first, second in zip(earlier, later, strict=True))
