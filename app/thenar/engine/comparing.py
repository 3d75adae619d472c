"""Whether two pictures show one palm, and why."""

from dataclasses import dataclass

import PIL.Image

from thenar.common.images import Image
from thenar.engine.advice import advice_unless
from thenar.engine.arguments import check_threshold
from thenar.engine.overlay import overlay
from thenar.engine.reading import bands_of, blaming, read
from thenar.engine.verification import Verification
from thenar.errors import ThenarError
from thenar.features.line_code import Views, line_code
from thenar.imaging.acquisition import Capture
from thenar.imaging.palm import Palm
from thenar.matching.comparer import Comparer, evidence_of
from thenar.matching.comparison import Findings
from thenar.matching.scale import VERIFY_THRESHOLD, to_score


@dataclass(frozen=True)
class Comparison(Verification):
    """The result of each stage, from the palms to the score."""

    first: Palm
    second: Palm
    findings: list[Findings]  # for each band: the alignments and agreements
    evidence: float  # the score before it is cut off at 0 and 1, times ten

    def picture(self) -> PIL.Image.Image:
        """The first palm, the second aligned with it, and where they agree (green) or disagree (magenta)."""
        return PIL.Image.fromarray(overlay(self.first, self.second, self.findings[0]))


def compare(
    first: Image | Palm, second: Image | Palm, *, capture: Capture = "hand", threshold: float = VERIFY_THRESHOLD
) -> Comparison:
    """The stages from two pictures to a score, in order."""
    check_threshold(threshold)
    bands = bands_of(first) or bands_of(second)
    with blaming(0):
        sample = read(first, capture, bands=bands)
    with blaming(1):
        probe = read(second, capture, bands=bands)
    if len(sample.crop) != len(probe.crop):
        raise ThenarError("missing_band", "Both pictures need the same bands.")
    findings = Comparer(Views.of(probe)).findings(line_code(sample)[None])
    evidence = evidence_of(findings, samples=1)
    score = to_score(evidence)
    advice = advice_unless(score >= threshold, min(sample, probe, key=lambda palm: palm.quality))
    return Comparison(score, threshold, sample, probe, findings, evidence, advice=advice)
