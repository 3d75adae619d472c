"""Telling one picture saved twice, or a hand that lay still, from two hands behind thick dirt.

All three agree at the same spots of the sensor. But no dirt hides that two hands differ in their hills and hollows,
which neither noise nor compression changes.
"""

import cv2
import numpy as np

from thenar.arrays import Floats, Mask, Pixels
from thenar.features.line_code import MAP_CORE, MAP_CORE_SIZE, MEAN_SHADE, SHADING_SIZE, shrunk

_LEAST_VIEW = 0.55  # share of the core that both must show

# The shading may differ by the sum of these, which is half of what parts the closest of 88,000 pairs of infrared palms.
_SHARE_OF_BRIGHTNESS = 0.0015
_SHARE_OF_CONTRAST = 0.02
_HILL = 1.5  # cells of the shading

_SAME_LINES = 0.65  # correlation that four in five patches must reach
_PATCHES = 4  # a side
_GRAIN = 1.2  # pixels; finer detail is left out, as saving a picture again changes it


def is_same_view(lines: Floats, unmoved: Floats, shadings: tuple[Pixels, Pixels], on_sensor: Floats) -> bool:
    """`unmoved` is the probe's map at the pose `on_sensor`. The shadings are the sample's and the probe's."""
    both = (lines != 0) & (unmoved != 0)
    cells = shrunk(both[MAP_CORE], SHADING_SIZE) > 0.8
    return (
        cells.mean() >= _LEAST_VIEW
        and _same_shading(shadings[0].astype(np.float32), _posed(shadings[1], on_sensor), cells)
        and _same_lines(lines, unmoved, both)
    )


def _posed(shading: Pixels, pose: Floats) -> Floats:
    centre = np.full(2, (SHADING_SIZE - 1) / 2)
    in_cells = np.c_[pose[:, :2], pose[:, 2] * SHADING_SIZE / MAP_CORE_SIZE + centre - pose[:, :2] @ centre]
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    posed = cv2.warpAffine(shading.astype(np.float32), in_cells, shading.shape, None, flags, cv2.BORDER_REPLICATE)
    return np.asarray(posed)


def _same_shading(first: Floats, second: Floats, cells: Mask) -> bool:
    """A change of contrast is forgiven."""
    contrast = max(first[cells].std(), second[cells].std())
    first, second = ((plane - plane[cells].mean()) / (plane[cells].std() + 1e-6) for plane in (first, second))
    gap = contrast * cv2.GaussianBlur((first - second) * cells, (0, 0), _HILL)[cells].std()
    return bool(gap <= _SHARE_OF_BRIGHTNESS * MEAN_SHADE + _SHARE_OF_CONTRAST * contrast)


def _same_lines(lines: Floats, unmoved: Floats, both: Mask) -> bool:
    first, second = (cv2.GaussianBlur(plane * both, (0, 0), _GRAIN) for plane in (lines, unmoved))
    planes = (first * second, first**2, second**2, both)
    shared, energy, other_energy, seen = (shrunk(plane[MAP_CORE], _PATCHES) for plane in planes)
    return bool(np.mean((shared >= _SAME_LINES * np.sqrt(energy * other_energy))[seen > 0.4]) >= 0.8)
