"""The one-to-one comparison of two line codes at one view. docs/comparison.md has its equations and sources."""

from dataclasses import dataclass, field

import numpy as np

from thenar.arrays import Floats
from thenar.features.line_code import CLOSE, INKED, WIDE, View, line_maps, skin_maps
from thenar.matching import dirt
from thenar.matching.agreement import Agreement, trust_between
from thenar.matching.elastic import Warpable, elastic_field, rigid_field
from thenar.matching.pose import PoseFinder
from thenar.matching.same_view import Overlay
from thenar.matching.scale import CONCLUSIVE


@dataclass(frozen=True)
class Tuning:
    reach: int  # of the search for a pose
    coarse_gain: float  # what brings the coarse scores of the poorest true pairs to one level at both views
    stiffness: float  # of the elastic field
    trust: Floats
    handicap: float  # what brings strangers' agreement to one level at both views


# A wide crop is placed by the joints, so it is seldom far off. But it takes in the ball of the thumb, which moves.
TUNINGS = {
    CLOSE: Tuning(reach=8, coarse_gain=1.0, stiffness=1.6, trust=trust_between(0.08, 0.33), handicap=0.0),
    WIDE: Tuning(reach=5, coarse_gain=1.6, stiffness=0.8, trust=trust_between(0.2, 0.3), handicap=1.0),
}

_SHARED_PATTERN = 6.0  # agreement, with both maps left where they lay on the sensor, that is more than chance
_DIRT_ALLOWANCE = 3.0  # what strangers gain from dirt that is discounted, most where a burst has smeared it
_MIRROR_HANDICAP = 1.5  # a person's two hands are more alike than strangers' are
_SKIN_LEAD = 3.0  # strangers' lines agree better than their skin by this much, since the lines steer the alignment
_CREASE_SHARES, _TRUE_LEADS = (0, 0.14), (6.0, 13.5)  # a true pair's lead by more, the more deep creases it has
_INK_PENALTY = 3.0  # for each unit by which the lines lead further than a true pair's


@dataclass(frozen=True)
class Findings:
    """The result of each stage. Agreements and evidence are in standard deviations of chance."""

    view: View
    mirrored: bool  # whether the probe was taken for a mirror image
    pose: Floats = field(repr=False)  # [2, 3], the rigid alignment
    field: Floats = field(repr=False)  # the elastic alignment
    agreement: float  # of the aligned line maps
    beyond_dirt: float  # the same, less what the camera put on both pictures
    on_skin: float  # the agreement between the strongest lines
    evidence: float


class ProbeView:
    """One band of a probe at one view, made ready to meet many samples."""

    def __init__(self, code: np.void, view: View, *, mirrored: bool = False) -> None:
        self.code, self.view, self.mirrored = code, view, mirrored
        self.tuning = TUNINGS[view]
        lines = line_maps(code["maps"])
        self.poses = PoseFinder(lines, self.tuning.reach)
        self.lines, self.skin = Warpable(lines), Warpable(skin_maps(code["maps"]))

    def field_for(self, lines: Floats, pose: Floats) -> Floats:
        return elastic_field(lines, self.lines, pose, self.tuning.stiffness)


def compare_codes(sample: np.void, probe: ProbeView, pose: Floats) -> Findings:
    """The stages in order, for a `VIEW_CODE`. The first, `probe.poses.find`, is done for many samples at once."""
    lines, trust = line_maps(sample["maps"]), probe.tuning.trust
    with_lines, with_skin = Agreement(lines, trust), Agreement(skin_maps(sample["maps"]), trust)

    field = probe.field_for(lines, pose)
    agreement = with_lines(probe.lines.at(field))
    field, beyond_dirt = _beyond_dirt(sample, probe, lines, with_lines, field, agreement)
    on_skin = with_skin(probe.skin.at(field))
    beyond_marks = _beyond_marks(beyond_dirt, on_skin, sample["crease_share"], probe.code["crease_share"])
    evidence = beyond_marks - probe.tuning.handicap - _MIRROR_HANDICAP * probe.mirrored

    return Findings(probe.view, probe.mirrored, pose, field, agreement, beyond_dirt, on_skin, evidence)


def _beyond_dirt(
    sample: np.void, probe: ProbeView, lines: Floats, with_lines: Agreement, field: Floats, agreement: float
) -> tuple[Floats, float]:
    """The field that follows the skin, and the agreement that the same spots of the sensor do not explain."""
    sensor_pose = dirt.sensor_pose(sample["place"], probe.code["place"], probe.view)
    unmoved = probe.lines.at(rigid_field(sensor_pose))
    shared = with_lines(unmoved)
    beyond = dirt.beyond(agreement, shared)
    if shared < _SHARED_PATTERN or beyond >= CONCLUSIVE + _DIRT_ALLOWANCE + probe.tuning.handicap:
        return field, beyond

    if _lay_still(sample, probe, sensor_pose):
        return field, shared

    # Dirt may have drawn the alignment away from the skin.
    cleaned = dirt.cleaned(lines, unmoved)
    second_field = probe.field_for(cleaned, probe.poses.find(cleaned[None])[1][0])
    with_cleaned = Agreement(cleaned, probe.tuning.trust)
    second = dirt.beyond(with_cleaned(probe.lines.at(second_field)), with_cleaned(unmoved))
    return (second_field if second > beyond else field), max(beyond, second) - _DIRT_ALLOWANCE


def _lay_still(sample: np.void, probe: ProbeView, sensor_pose: Floats) -> bool:
    """Where one picture has faint ink on it, only the skin between can tell."""
    for unpacked, own in ((line_maps, probe.lines), (skin_maps, probe.skin)):
        overlay = Overlay(unpacked(sample["maps"]), own.at(rigid_field(sensor_pose)), probe.view)
        if overlay.agrees_throughout() and (
            overlay.has_slid() or overlay.has_same_shading(sample["shading"], probe.code["shading"], sensor_pose)
        ):
            return True
    return False


def _beyond_marks(agreement: float, on_skin: float, *crease_shares: float) -> float:
    """Where the lines agree far better than the skin between them, they are ink, and only the skin counts."""
    crease_share = 0 if INKED in crease_shares else max(crease_shares)  # light can hide one picture's creases
    excess = max(agreement - on_skin - float(np.interp(crease_share, _CREASE_SHARES, _TRUE_LEADS)), 0)
    return max(agreement - _INK_PENALTY * excess, min(agreement, on_skin + _SKIN_LEAD))
