"""Whether two pictures show one palm."""

from dataclasses import dataclass

from thenar.engine.reading import blaming, read
from thenar.features.line_code import line_code
from thenar.images import Image
from thenar.imaging.acquisition import Capture
from thenar.imaging.palm import Palm
from thenar.matching.comparer import Comparer
from thenar.matching.scale import VERIFY_THRESHOLD


@dataclass(frozen=True)
class Comparison:
    first: Palm
    second: Palm
    score: float
    threshold: float

    @property
    def match(self) -> bool:
        return self.score >= self.threshold

    def __bool__(self) -> bool:
        """Or `if thenar.compare(a, b)` would admit a stranger."""
        return self.match


def compare(
    first: Image | Palm, second: Image | Palm, *, capture: Capture = "hand", threshold: float = VERIFY_THRESHOLD
) -> Comparison:
    """Score the second palm against the first."""
    with blaming(0):
        sample = read(first, capture)
    with blaming(1):
        probe = read(second, capture)
    return Comparison(sample, probe, Comparer(line_code(probe)).score(line_code(sample)[None]), threshold)
