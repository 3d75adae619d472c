"""One probe against users, each of whom has several samples in one or more bands."""

import numpy as np

from thenar.arrays import Codes, Floats
from thenar.matching.comparison import PROMISING, BandComparer
from thenar.matching.scale import to_score

__all__ = ["PROMISING", "Comparer"]


class Comparer:
    """Scores a probe's line codes [bands] against any number of users, each given as line codes [samples, bands]."""

    def __init__(self, probe: Codes) -> None:
        self._bands = [BandComparer(band) for band in probe]

    def coarse_scores(self, users: list[Codes]) -> Floats:
        """A quick, rough measure [users] of who deserves a score."""
        maps = np.concatenate([lines["map"] for lines in users])
        coarse = np.mean([comparer.promise(maps[:, band]) for band, comparer in enumerate(self._bands)], axis=0)
        return np.maximum.reduceat(coarse, np.cumsum([0, *map(len, users[:-1])]))

    def evidence(self, lines: Codes) -> float:
        # The bands show the same lines, so their evidence must not be added up as if it were independent.
        return float(np.mean([comparer.evidence(lines[:, band]) for band, comparer in enumerate(self._bands)]))

    def score(self, lines: Codes) -> float:
        return to_score(self.evidence(lines), samples=len(lines))
