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
from thenar.matching.same_view import Overlay

_SAMPLES_TRIED = 3  # at most, of one user's samples: those whose pose fits best
PROMISING = 70.0  # the fit that earns a try for any but the best; the poorest pictures that match reach 80
_DECISIVE = 25.0  # evidence after which a further sample is not worth its time

# Wavelengths past 12 pixels are shading and the principal lines' course. Those under 3 are lost in poor pictures.
_TRUST = ((1 - np.exp(-((FREQUENCY / 0.08) ** 2))) / (1 + (FREQUENCY / 0.33) ** 6)).ravel()

_SHARED_PATTERN = 6.0  # agreement, with both maps left where they lay on the sensor, that is more than chance
_DIRT_ALLOWANCE = 1.5  # evidence that strangers gain from what is left of smudges after they are discounted


class BandComparer:
    """Compares one band of a probe with the same band of samples."""

    def __init__(self, probe: np.void) -> None:
        lines = _unpacked(probe["map"])
        self._probe = probe
        self._finder = PoseFinder(lines)
        self._skin = Skin(lines)

    def promise(self, maps: np.ndarray) -> Floats:
        """A quick, rough measure [n] of which samples, given by their codes' maps, deserve a comparison."""
        return self._finder.find(_unpacked(maps))[0]

    def evidence(self, samples: Codes) -> float:
        """The evidence that the probe shows the palm of the likeliest of these samples."""
        fits, poses = self._finder.find(_unpacked(samples["map"]))
        best = 0.0
        for tried, index in enumerate(np.argsort(-fits)[:_SAMPLES_TRIED]):
            if tried and (best >= _DECISIVE or fits[index] < PROMISING):
                break
            best = max(best, self._against(samples[index], poses[index]))
        return best

    def _against(self, sample: np.void, pose: Floats) -> float:
        lines = _unpacked(sample["map"])
        on_sensor = dirt.sensor_pose(sample["place"], self._probe["place"])
        unmoved, fitted = self._skin.posed(on_sensor), self._skin.fitted(lines, pose)
        shared = agreement(lines, unmoved)
        evidence = dirt.beyond(agreement(lines, fitted), shared)
        if shared < _SHARED_PATTERN or evidence >= _DECISIVE:
            return evidence
        overlay = Overlay(lines, unmoved)
        if overlay.agrees_throughout() and (
            overlay.has_slid(fitted) or overlay.has_same_shading(sample["shading"], self._probe["shading"], on_sensor)
        ):
            return shared
        # Dirt may have drawn the alignment away from the skin.
        cleaned = dirt.cleaned(lines, unmoved)
        pose = self._finder.find(cleaned[None])[1][0]
        second = dirt.beyond(agreement(cleaned, self._skin.fitted(cleaned, pose)), agreement(cleaned, unmoved))
        return max(evidence, second) - _DIRT_ALLOWANCE


def agreement(first: Floats, second: Floats) -> float:
    """Each local wave votes by how well its two phases agree: the votes' sum, over its spread for random phases."""
    votes = (to_waves(first) * to_waves(second).conj()).reshape(-1, len(_TRUST)) * _TRUST
    return float(votes.real.sum() / np.sqrt(np.vdot(votes, votes).real + 1.0))


def _unpacked(maps: np.ndarray) -> Floats:
    return np.multiply(maps, 1 / UNIT, dtype=np.float32)
