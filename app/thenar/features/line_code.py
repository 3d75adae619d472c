"""The line code: a palm's creases, wrinkles and veins, with each given the same say.

Strangers share their principal lines, which are also the strongest thing in a picture. The code therefore evens out
the strength of every local wave and keeps its phase, so that a faint wrinkle counts as much as the life line. The
result is a map at half the crop's resolution, zero where no palm was seen. Beside it, the code keeps the crop's place
in its picture and the core's coarse shading, which serve only to tell skin from dirt on the camera.
"""

import cv2
import numpy as np

from thenar.arrays import Codes, Floats, Pixels
from thenar.features.waves import FREQUENCY, WINDOW, from_waves, to_waves
from thenar.imaging.crop import CORE, CROP_SIZE, MARGIN, UNSEEN
from thenar.imaging.palm import Palm

VERSION = "lines-2"  # raise it with any change here: galleries are then rebuilt from their crops

MAP_SIZE = CROP_SIZE // 2
MAP_MARGIN = MARGIN // 2
MAP_CORE_SIZE = MAP_SIZE - 2 * MAP_MARGIN
MAP_CORE = np.s_[MAP_MARGIN:-MAP_MARGIN, MAP_MARGIN:-MAP_MARGIN]
SHADING_SIZE = 16
LINE_CODE = np.dtype(
    [
        ("map", np.int8, (MAP_SIZE, MAP_SIZE)),
        ("place", np.float32, (4, 2)),
        ("shading", np.uint8, (SHADING_SIZE, SHADING_SIZE)),
    ]
)
UNIT = 32  # the stored value of one standard deviation of the map
MEAN_SHADE = 128  # the stored value of the core's mean brightness

_BLACK_LEVEL = 8  # keeps the logarithm from magnifying the noise in shadows
_ANTIALIAS = 0.8  # crop pixels
_FLATTENING = 0.65  # power of a wave's energy that divides it; past 0.5 the strongest waves count least
_QUIET_WAVE = 0.008  # share of the mean energy below which a wave is not lifted further
_FINEST_WAVE = 0.45  # cycles a pixel; finer ones do not survive a shift by part of a pixel
_CONTRAST_REACH = 1.5  # pixels
_QUIET_PATCH = 0.1  # share of the mean contrast below which a patch is not lifted further
_TINY = 1e-9


def line_code(palm: Palm) -> Codes:
    """A `LINE_CODE` record for each band of a crop."""
    return np.array(
        [(np.rint(line_map(band) * UNIT).clip(-127, 127), palm.place, _shading(band)) for band in palm.crop], LINE_CODE
    )


def line_map(crop: Pixels) -> Floats:
    """The map [MAP_SIZE, MAP_SIZE] of one band of a crop, with a local variance near one."""
    seen = _inner_palm(crop)
    creases = _creases(crop) * seen
    flattened = _flatten_waves(creases, seen) * seen
    return _even_contrast(flattened, seen)


def shrunk(plane: np.ndarray, size: int) -> Floats:
    """The means of size x size cells."""
    return np.asarray(cv2.resize(plane.astype(np.float32), (size, size), interpolation=cv2.INTER_AREA))


def _shading(crop: Pixels) -> Floats:
    light, seen = (shrunk(plane[CORE], SHADING_SIZE) for plane in (crop, crop != UNSEEN))
    return np.rint(MEAN_SHADE * light * seen.sum() / (seen * light.sum() + _TINY)).clip(0, 255)


def _inner_palm(crop: Pixels) -> Floats:
    """One where the filters see only palm. The border is the same for strangers, and must leave no trace."""
    inner = cv2.erode((crop != UNSEEN).view(np.uint8), np.ones((9, 9), np.uint8))
    return np.floor(shrunk(inner, MAP_SIZE))


def _creases(crop: Pixels) -> Floats:
    """The curvature of log brightness, which neither the light's strength nor its slope changes."""
    brightness = cv2.GaussianBlur(np.log(crop.astype(np.float32) + _BLACK_LEVEL), (5, 5), _ANTIALIAS)
    return np.asarray(cv2.Laplacian(shrunk(brightness, MAP_SIZE), -1, ksize=3))


def _flatten_waves(creases: Floats, seen: Floats) -> Floats:
    waves = to_waves(np.pad(creases, WINDOW // 2))
    energy = waves.real**2 + waves.imag**2
    floor = _QUIET_WAVE * energy.mean() / (seen.mean() + _TINY) + _TINY
    passed = 1 / np.sqrt(1 + (FREQUENCY / _FINEST_WAVE) ** 8)
    return from_waves(waves * (passed / (energy + floor) ** _FLATTENING))


def _even_contrast(lines: Floats, seen: Floats) -> Floats:
    energy, coverage = (cv2.GaussianBlur(plane, (0, 0), _CONTRAST_REACH) for plane in (lines**2, seen))
    contrast = np.sqrt(energy / (coverage + _TINY))
    return lines / (contrast + _QUIET_PATCH * np.vdot(contrast, seen) / (seen.sum() + _TINY) + _TINY)
