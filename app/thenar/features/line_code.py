"""The line code: a palm's creases, wrinkles and veins, with each given the same say.

Strangers share their principal lines, which are also the strongest thing in a picture. The code therefore evens out
the strength of every local wave and keeps its phase, so that a faint wrinkle counts as much as the life line. The
result is a map at half the crop's resolution, zero where no palm was seen.
"""

import cv2
import numpy as np

from thenar.arrays import Floats, Pixels
from thenar.features.waves import FREQUENCY, WINDOW, from_waves, to_waves
from thenar.imaging.crop import CROP_SIZE, MARGIN, UNSEEN

VERSION = "lines-1"  # raise it with any change here: galleries are then rebuilt from their crops

MAP_SIZE = CROP_SIZE // 2
MAP_MARGIN = MARGIN // 2
LINE_SHAPE = (MAP_SIZE, MAP_SIZE)
LINE_CODE = np.dtype([("map", np.int8, (MAP_SIZE, MAP_SIZE)), ("place", np.float32, (4, 2))])
UNIT = 32  # the stored value of one standard deviation

_BLACK_LEVEL = 8  # keeps the logarithm from magnifying the noise in shadows
_ANTIALIAS = 0.8  # crop pixels
_FLATTENING = 0.65  # power of a wave's energy that divides it; past 0.5 the strongest waves count least
_QUIET_WAVE = 0.06  # share of the mean energy below which a wave is not lifted further
_FINEST_WAVE = 0.45  # cycles a pixel; finer ones do not survive a shift by part of a pixel
_CONTRAST_REACH = 1.5  # pixels
_QUIET_PATCH = 0.1  # share of the mean contrast below which a patch is not lifted further
_TINY = 1e-9


def line_map(crop: Pixels) -> Floats:
    """The map [MAP_SIZE, MAP_SIZE] of one band of a crop, with a local variance near one."""
    seen = _inner_palm(crop)
    creases = _creases(crop) * seen
    flattened = _flatten_waves(creases, seen) * seen
    return _even_contrast(flattened, seen)


def line_code(maps: Floats, place: Floats) -> np.ndarray:
    """Pack the maps of a crop's bands, with the crop's place in its picture, as `LINE_CODE` records."""
    return np.array([(np.rint(band * UNIT).clip(-127, 127), place) for band in maps], LINE_CODE)


def _halved(picture: Floats) -> Floats:
    return np.asarray(cv2.resize(picture, (MAP_SIZE, MAP_SIZE), interpolation=cv2.INTER_AREA), np.float32)


def _inner_palm(crop: Pixels) -> Floats:
    """One where the filters see only palm. The border is the same for strangers, and must leave no trace."""
    inner = cv2.erode((crop != UNSEEN).view(np.uint8), np.ones((9, 9), np.uint8))
    return np.floor(_halved(inner.astype(np.float32)))


def _creases(crop: Pixels) -> Floats:
    """The curvature of log brightness, which neither the light's strength nor its slope changes."""
    brightness = cv2.GaussianBlur(np.log(crop.astype(np.float32) + _BLACK_LEVEL), (5, 5), _ANTIALIAS)
    return np.asarray(cv2.Laplacian(_halved(np.asarray(brightness)), -1, ksize=3))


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
