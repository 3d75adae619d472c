"""Telling skin from what one camera puts on every picture: dirt, scratches, fixed noise, a still background.

Such marks agree between any two people, but only at the same spot of the sensor. Skin moves between pictures.
`unmoved` is the probe's line map, laid over a sample's by `sensor_pose`.
"""

import math

import cv2
import numpy as np

from thenar.arrays import Floats
from thenar.features.line_code import MAP_MARGIN, MAP_SIZE

_SPECK_REACH = 2.0  # pixels
_SLACK = 1.03  # dirt agrees a little less than it could, since a crop's place is known only to part of a pixel

# Dirt thick enough to bury the palm brings strangers to 0.8. One picture saved twice stays above 0.9.
_SAME_VIEW = 0.85  # correlation that four in five patches must reach
_PATCHES = 5  # a side
_FEWEST_PATCHES = 6
_GRAIN = 1.2  # pixels; finer detail is left out, as saving a picture again changes it


def sensor_pose(sample_place: Floats, probe_place: Floats) -> Floats:
    """The pose that takes each pixel of a sample to the probe's pixel from the same spot of the sensor."""
    corners = np.array([[-1, -1], [1, -1], [1, 1]], np.float32) * (MAP_SIZE / 2 - MAP_MARGIN)
    into_probe = cv2.getAffineTransform(probe_place[:3].copy(), corners)
    seen_from_probe = cv2.transform(sample_place[None, :3].copy(), into_probe)[0]
    return cv2.getAffineTransform(corners, seen_from_probe).astype(np.float32)


def beyond(aligned: float, unmoved: float) -> float:
    """The part of the aligned maps' agreement that their agreement on the sensor does not explain."""
    return math.sqrt(max(max(aligned, 0) ** 2 - (_SLACK * max(unmoved, 0)) ** 2, 0))


def cleaned(lines: Floats, unmoved: Floats) -> Floats:
    """The sample's map less, speck by speck, whatever the probe shows at the same spot."""
    shared, energy = (cv2.GaussianBlur(plane * unmoved, (0, 0), _SPECK_REACH) for plane in (lines, unmoved))
    return lines - np.maximum(shared, 0) / (energy + 0.01) * unmoved


def is_same_view(lines: Floats, unmoved: Floats) -> bool:
    """Whether the maps agree nearly everywhere, as for one picture twice or a hand that lay still."""
    both = (lines != 0) & (unmoved != 0)
    first, second = (cv2.GaussianBlur(plane * both, (0, 0), _GRAIN) for plane in (lines, unmoved))
    seen = _patch_means(both.astype(np.float32)) > 0.4
    if seen.sum() < _FEWEST_PATCHES:
        return False
    shared, energy, other_energy = (_patch_means(plane)[seen] for plane in (first * second, first**2, second**2))
    return bool(np.mean(shared >= _SAME_VIEW * np.sqrt(energy * other_energy)) >= 0.8)


def _patch_means(plane: Floats) -> Floats:
    return np.asarray(cv2.resize(plane, (_PATCHES, _PATCHES), interpolation=cv2.INTER_AREA))
