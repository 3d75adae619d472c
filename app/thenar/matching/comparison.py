"""The one-to-one comparison: how much evidence two line codes give of being one palm.

Evidence is counted in standard deviations of what unrelated maps with the same local spectra would give. Blur, noise,
stripes and unseen parts therefore change how much evidence a palm can give, and hardly what a stranger reaches.
"""

import cv2
import numpy as np

from thenar.arrays import Codes, Floats
from thenar.features.line_code import MAP_MARGIN, MAP_SIZE, UNIT
from thenar.features.waves import FREQUENCY, to_waves
from thenar.matching.flex import Skin
from thenar.matching.pose import PoseFinder

_SAMPLES_TRIED = 2  # of one user's samples, those whose pose fits best

# Wavelengths past 12 pixels are shading and the principal lines' course. Those under 3 are lost in poor pictures.
_TRUST = ((1 - np.exp(-((FREQUENCY / 0.08) ** 2))) / (1 + (FREQUENCY / 0.33) ** 6)).ravel()

_SHARED_PATTERN = 3.0  # evidence, with both maps left where they lay on the sensor, that calls for cleaning
_SPECK_REACH = 2.0  # pixels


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
        return max(self._against(samples[index], poses[index]) for index in np.argsort(-fits)[:_SAMPLES_TRIED])

    def _against(self, sample: np.void, pose: Floats) -> float:
        lines = _unpacked(sample)
        unmoved = self._skin.posed(_sensor_pose(sample["place"], self._place))
        if agreement(lines, unmoved) < _SHARED_PATTERN:
            return agreement(lines, self._skin.fitted(lines, pose))
        cleaned = _without(lines, unmoved)
        pose = self._finder.find(cleaned[None])[1][0]
        return max(agreement(cleaned, self._skin.fitted(cleaned, pose)), _stillness(lines, unmoved))


def agreement(first: Floats, second: Floats) -> float:
    """Each local wave votes by how well its two phases agree: the votes' sum, over its spread for random phases."""
    votes = (to_waves(first) * to_waves(second).conj()).reshape(-1, len(_TRUST)) * _TRUST
    return float(votes.real.sum() / np.sqrt(np.vdot(votes, votes).real + 1.0))


def _unpacked(codes: Codes | np.void) -> Floats:
    return np.multiply(codes["map"], 1 / UNIT, dtype=np.float32)


def _sensor_pose(sample_place: Floats, probe_place: Floats) -> Floats:
    """The pose that takes each pixel of a sample to the probe's pixel from the same spot of the sensor."""
    corners = np.array([[-1, -1], [1, -1], [1, 1]], np.float32) * (MAP_SIZE / 2 - MAP_MARGIN)
    into_probe = cv2.getAffineTransform(probe_place[:3].copy(), corners)
    seen_from_probe = cv2.transform(sample_place[None, :3].copy(), into_probe)[0]
    return cv2.getAffineTransform(corners, seen_from_probe).astype(np.float32)


def _without(lines: Floats, unmoved: Floats) -> Floats:
    """Remove, patch by patch, what a map shares with another at the same spot of the sensor: dirt stays, skin moves."""
    shared, energy = (cv2.GaussianBlur(plane * unmoved, (0, 0), _SPECK_REACH) for plane in (lines, unmoved))
    return lines - np.maximum(shared, 0) / (energy + 0.01) * unmoved


def _stillness(lines: Floats, unmoved: Floats) -> float:
    a, b = (cv2.GaussianBlur(plane, (0, 0), 1.2) for plane in (lines, unmoved))
    return 40.0 * float(np.vdot(a, b) > 0.8 * np.sqrt(np.vdot(a, a) * np.vdot(b, b)))
