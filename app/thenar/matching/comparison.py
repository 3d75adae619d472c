"""The one-to-one comparison: how much evidence two line codes give of being one palm.

Evidence is counted in standard deviations of what unrelated maps with the same local spectra would give. Blur, noise,
stripes and unseen parts therefore change how much evidence a palm can give, and hardly what a stranger reaches.
"""

import numpy as np

from thenar.arrays import Codes, Floats
from thenar.features.line_code import UNIT
from thenar.features.waves import FREQUENCY, to_waves
from thenar.matching import dirt
from thenar.matching.flex import Skin
from thenar.matching.pose import PoseFinder

_SAMPLES_TRIED = 2  # of one user's samples, those whose pose fits best
_DECISIVE = 25.0  # evidence after which a further sample is not worth its time

# Wavelengths past 12 pixels are shading and the principal lines' course. Those under 3 are lost in poor pictures.
_TRUST = ((1 - np.exp(-((FREQUENCY / 0.08) ** 2))) / (1 + (FREQUENCY / 0.33) ** 6)).ravel()

_SHARED_PATTERN = 3.0  # evidence, with both maps left where they lay on the sensor, that calls for cleaning


class Comparer:
    """Compares one band of a probe with the same band of samples."""

    def __init__(self, probe: np.void) -> None:
        lines = _unpacked(probe)
        self._place = probe["place"]
        self._finder = PoseFinder(lines)
        self._skin = Skin(lines)

    def promise(self, samples: Codes) -> Floats:
        """A quick, rough measure [n] of which samples deserve a comparison."""
        return self._finder.find(_unpacked(samples))[0]

    def evidence(self, samples: Codes) -> float:
        """The evidence that the probe shows the palm of the likeliest of these samples."""
        fits, poses = self._finder.find(_unpacked(samples))
        best = 0.0
        for index in np.argsort(-fits)[:_SAMPLES_TRIED]:
            best = max(best, self._against(samples[index], poses[index]))
            if best >= _DECISIVE:
                break
        return best

    def _against(self, sample: np.void, pose: Floats) -> float:
        lines = _unpacked(sample)
        unmoved = self._skin.posed(dirt.sensor_pose(sample["place"], self._place))
        if (shared := agreement(lines, unmoved)) >= _SHARED_PATTERN:
            if dirt.is_same_view(lines, unmoved):
                return shared
            lines = dirt.cleaned(lines, unmoved)
            pose = self._finder.find(lines[None])[1][0]
        return agreement(lines, self._skin.fitted(lines, pose))


def agreement(first: Floats, second: Floats) -> float:
    """Each local wave votes by how well its two phases agree: the votes' sum, over its spread for random phases."""
    votes = (to_waves(first) * to_waves(second).conj()).reshape(-1, len(_TRUST)) * _TRUST
    return float(votes.real.sum() / np.sqrt(np.vdot(votes, votes).real + 1.0))


def _unpacked(codes: Codes | np.void) -> Floats:
    return np.multiply(codes["map"], 1 / UNIT, dtype=np.float32)
