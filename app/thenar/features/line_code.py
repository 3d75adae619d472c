"""The line code: a palm's creases, wrinkles and veins, with each given the same say.

Strangers share their principal lines, which are also the strongest thing in a picture. The code therefore evens out
the magnitudes of a windowed Fourier transform and keeps its phases, so that a faint wrinkle counts nearly as much as
the life line. That line map, whose variance is one, is kept at each of two views, with the crease map from which it
was made.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import cv2
import numpy as np

from thenar.common.arrays import Codes, Floats, Pixels
from thenar.common.planes import TINY, blurred, quantile
from thenar.features.spectra import FREQUENCY, WINDOW, from_spectra, local_spectra
from thenar.imaging.creases import MAP_SIZE, Creases, creases_of
from thenar.imaging.crop import CLOSE_SIZE, CROP_SIZE, is_wide
from thenar.imaging.cutting.skew import unskewed
from thenar.imaging.palm import HANDS, Hand, Palm

VERSION = "lines-6"  # raise it with any change here or to the crease map: galleries are then rebuilt from their crops


@dataclass(frozen=True)
class View:
    """A central square of the crop, reduced to a map."""

    number: int  # its position in a code
    span: int  # crop pixels
    flattening: float  # power of a component's energy that divides it; past 0.5 the strongest count least
    quiet: float  # times the median energy, below which a component is taken for noise and not lifted further


# The close view has the wrinkles of a good picture. A webcam smooths those away, and needs the whole palm's creases.
CLOSE = View(0, CLOSE_SIZE, flattening=0.7, quiet=0.3)
WIDE = View(1, CROP_SIZE, flattening=0.78, quiet=1.5)

VIEW_CODE = np.dtype(
    [
        ("maps", np.uint8, (MAP_SIZE, MAP_SIZE)),  # four bits of the line map, then four of the crease map
        ("contrast", np.float32),  # the crease map's unit, which is its median magnitude
    ]
)
LINE_CODE = np.dtype([("views", VIEW_CODE, 2), ("is_wide", np.bool_), ("hand", np.uint8)])  # a position in HANDS

_STEP = 0.42  # between stored levels
_LINE_LEVELS = np.repeat(np.array([0, *(np.arange(14) - 6.5) * _STEP, 0], np.float32), 16)
# Faint skin and deep creases must both fit in four bits, so the steps grow with the depth. They are read back nearly as
# they are stored, or a few deep places would decide every measure.
_CREASE_LEVELS = np.tile(np.arcsinh(np.sinh((np.arange(16, dtype=np.float32) - 7.5) * _STEP) / 2), 16)
# Without a line level, a place is either no palm or marked. A mark may be a crease, and reads as a deep one.
_NO_PALM, _MARKED = 0, 1
_CREASE_LEVELS[[_NO_PALM, _MARKED]] = 0, 1.8

_PASSED = 1 / np.sqrt(1 + (FREQUENCY / 0.45) ** 8)  # finer detail does not survive a shift by part of a pixel
_CONTRAST_REACH = 1.75  # map pixels
_QUIET_PATCH = 0.3  # share of the mean contrast below which a patch is not lifted further


@dataclass(frozen=True)
class Views:
    """A palm's line codes, each made when it is first asked for. A whole hand seldom needs its close one."""

    widest: View
    hand: Hand | None
    at: Callable[[View], Codes]  # a `VIEW_CODE` for each band

    @classmethod
    def of(cls, palm: Palm) -> Self:
        return cls(view_of(palm), palm.hand, cache(partial(_codes_at, palm)))

    @classmethod
    def unpacked(cls, codes: Codes) -> Self:
        widest = WIDE if codes["is_wide"][0] else CLOSE
        return cls(widest, HANDS[codes["hand"][0]], lambda view: codes["views"][:, view.number])

    def packed(self) -> Codes:
        """A `LINE_CODE` record for each band."""
        codes = np.zeros(len(self.at(self.widest)), LINE_CODE)
        codes["is_wide"], codes["hand"] = self.widest == WIDE, HANDS.index(self.hand)
        for view in {CLOSE, self.widest}:
            codes["views"][:, view.number] = self.at(view)
        return codes


def line_code(palm: Palm) -> Codes:
    return Views.of(palm).packed()


def _codes_at(palm: Palm, view: View) -> Codes:
    is_own = view == view_of(palm)
    bands = palm.creases if is_own else [creases_of(band, view.span) for band in shown_at(palm, view).crop]
    return np.array([view_code(creases, view) for creases in bands], VIEW_CODE)


def view_code(creases: Creases, view: View) -> np.void:
    is_bare = creases.map != 0
    contrast = quantile(abs(creases.map[is_bare][::3]), 0.5) + TINY
    lines = (whitened(creases.map, view) / _STEP + 8).clip(1, 14).astype(np.uint8)
    depths = (np.arcsinh(creases.map / contrast) / _STEP + 8).clip(0, 15).astype(np.uint8)
    maps = np.where(is_bare, lines << 4 | depths, np.where(creases.palm, _MARKED, _NO_PALM))
    return np.array((maps, contrast), VIEW_CODE)[()]  # type: ignore[return-value]


def view_of(palm: Palm) -> View:
    """The widest that it has."""
    return WIDE if is_wide(palm.crop) else CLOSE


def shown_at(palm: Palm, view: View) -> Palm:
    """The close view of a wide crop only ever meets true squares: ready crops, scans, and samples of 0.1.0."""
    return palm if view == view_of(palm) else unskewed(palm)


def whitened(creases: Floats, view: View) -> Floats:
    """The line map of a crease map."""
    seen, rim = creases != 0, WINDOW // 2
    spectra = local_spectra(np.asarray(cv2.copyMakeBorder(creases, rim, rim, rim, rim, cv2.BORDER_CONSTANT)))
    power = spectra.real**2 + spectra.imag**2
    coverage = cv2.resize(seen.astype(np.float32), (len(power),) * 2, interpolation=cv2.INTER_AREA)
    on_palm = coverage >= min(0.9, quantile(coverage, 0.75))
    floor = view.quiet * quantile(power.swapaxes(1, 2)[on_palm][::3], 0.5) + TINY
    lines = from_spectra(spectra * (_PASSED * np.exp(-view.flattening * np.log(power + np.float32(floor))))) * seen

    area = np.count_nonzero(seen) + 1
    contrast = np.sqrt(blurred(lines**2, _CONTRAST_REACH) / (blurred(seen.astype(np.float32), _CONTRAST_REACH) + TINY))
    lines /= contrast + _QUIET_PATCH * contrast.sum(where=seen) / area + TINY
    return lines / np.float32(np.sqrt(np.vdot(lines, lines) / area) + TINY)


def line_maps(stored: Pixels) -> Floats:
    """Out of any number of a `VIEW_CODE`'s `maps`, [..., MAP_SIZE, MAP_SIZE]."""
    return _unpacked(stored, _LINE_LEVELS)


def crease_maps(stored: Pixels) -> Floats:
    """In units of twice their `contrast`, with the deep places flattened."""
    return _unpacked(stored, _CREASE_LEVELS)


def mirrored(code: np.void) -> np.void:
    """The `VIEW_CODE` that the picture's mirror image would have given."""
    image = code.copy()
    image["maps"] = code["maps"][..., ::-1]
    return image


def _unpacked(stored: Pixels, levels: Floats) -> Floats:
    return np.asarray(cv2.LUT(stored.reshape(-1, MAP_SIZE), levels), np.float32).reshape(stored.shape)
