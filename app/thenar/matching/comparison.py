"""The one-to-one comparison of two line codes at one view: alignment, measures, evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from thenar.common.arrays import Floats
from thenar.common.planes import blurred
from thenar.features.line_code import CLOSE, WIDE, View, crease_maps, line_maps
from thenar.matching import score
from thenar.matching.agreement import Agreement, trust_between
from thenar.matching.alignment.elastic import Warpable, elastic_field
from thenar.matching.alignment.pose import PoseFinder
from thenar.matching.measures import Maps, Measures, measures_of
from thenar.matching.scale import VERIFY_THRESHOLD, to_score


@dataclass(frozen=True)
class Tuning:
    reach: int  # of the search for a pose
    coarse_gain: float  # what brings the coarse scores of the poorest true pairs to one level at both views
    trust: Floats


# A wide crop is placed by the joints, so it is seldom far off. It serves webcams, whose finest detail is noise.
TUNINGS = {
    CLOSE: Tuning(reach=8, coarse_gain=1.0, trust=trust_between(0.08, 0.33)),
    WIDE: Tuning(reach=5, coarse_gain=1.6, trust=trust_between(0.08, 0.22)),
}


@dataclass(frozen=True)
class Findings:
    """The result of each stage."""

    view: View
    mirrored: bool  # whether the probe was taken for a mirror image
    pose: Floats = field(repr=False)  # [2, 3], the rigid alignment
    field: Floats = field(repr=False)  # the elastic alignment
    agreement: float  # of the aligned line maps, in standard deviations of chance
    measures: Measures | None  # None where many strangers agree as well

    @cached_property
    def likeness(self) -> float:
        return score.likeness(self.agreement, is_wide=self.view == WIDE, mirrored=self.mirrored)

    @cached_property
    def beyond_patterns(self) -> float:
        if self.measures is None:
            return self.likeness
        return score.beyond_patterns(self.measures, mirrored=self.mirrored)

    @property
    def evidence(self) -> float:
        """The number of tenfolds by which a stranger who does as well is rare, whether or not they share a pattern."""
        return min(self.likeness + score.CREDIT, self.beyond_patterns)


class ProbeView:
    """One band of a probe at one view, made ready to meet many samples."""

    def __init__(self, code: np.void, view: View, *, mirrored: bool = False) -> None:
        self.code, self.view, self.mirrored = code, view, mirrored
        self.tuning = TUNINGS[view]
        lines = line_maps(code["maps"])
        self.poses = PoseFinder(lines, self.tuning.reach)
        self.lines = Warpable(lines)

    @cached_property
    def creases(self) -> tuple[Warpable, Warpable]:
        """The crease map, and where it is seen."""
        creases = crease_maps(self.code["maps"])
        return Warpable(creases), Warpable((creases != 0).astype(np.float32))


def decided(tries: Iterator[Findings]) -> Findings:
    """The first of a pair's `layers`, unless it agrees only as a pattern would and the second does better."""
    first = next(tries)
    if to_score(first.evidence) < VERIFY_THRESHOLD <= to_score(first.likeness):
        return max(first, next(tries), key=lambda findings: findings.evidence)
    return first


def layers(sample: np.void, probe: ProbeView, pose: Floats) -> Iterator[Findings]:
    """The best alignment, and then the best without what it showed: a pattern may have drawn it away from the skin."""
    lines = rest = line_maps(sample["maps"])
    with_lines = Agreement(lines, probe.tuning.trust)
    while True:
        field = elastic_field(rest, probe.lines, pose)
        aligned = probe.lines.at(field)
        agreement, is_wide, measures = with_lines(aligned), probe.view == WIDE, None
        if score.likeness(agreement, is_wide=is_wide, mirrored=probe.mirrored) > score.WORTH_MEASURING:
            own, (other, shown) = crease_maps(sample["maps"]), (plane.at(field) for plane in probe.creases)
            seen = (own != 0) & (shown > 0.7)
            first = Maps(lines * seen, own * seen, sample["contrast"])
            second = Maps(aligned * seen, other * seen, probe.code["contrast"])
            measures = measures_of(first, second, field, agreement, is_wide=is_wide)
        yield Findings(probe.view, probe.mirrored, pose, field, agreement, measures)

        rest = rest - aligned * blurred(rest * aligned, 2).clip(0) / (blurred(aligned**2, 2) + 0.01)
        _, (pose,) = probe.poses.find(rest[None])
