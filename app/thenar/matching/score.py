"""The fitted model that turns a pair's measures into evidence. Its coefficients are in `models/score.json`.

Evidence is in tenfolds: at 5, one stranger in 100,000 does as well, at most.
"""

from functools import cache

from thenar.common.fitted import Perceptron, coefficients
from thenar.matching.measures import Measures

WORTH_MEASURING = 1.0  # the likeness below which a pair has no evidence for a pattern to explain
CREDIT = 1.3  # the most that measures add to the likeness, since they also stop most strangers who merely look alike


def likeness(agreement: float, *, is_wide: bool, mirrored: bool) -> float:
    """The evidence against a stranger who shares no pattern. A mirrored one may be the user's own other hand."""
    fitted = coefficients("score")["likeness"]
    return (
        fitted["constant"] + fitted["agreement"] * agreement + fitted["wide"] * is_wide + fitted["mirrored"] * mirrored
    )


def beyond_patterns(measures: Measures, *, mirrored: bool) -> float:
    """The evidence against a stranger under the same lamp, shadow, glass or design."""
    return float(_patterns()(measures)) + coefficients("score")["likeness"]["mirrored"] * mirrored


@cache
def _patterns() -> Perceptron:
    return Perceptron.from_json(coefficients("score")["patterns"], Measures._fields)
