"""The crease map: the curvature of a crop's log brightness, which neither the light's strength nor its slope changes.

It is [MAP_SIZE, MAP_SIZE], positive on dark lines, and zero where no bare skin was seen.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from thenar.common.arrays import Floats, Mask, Pixels
from thenar.common.planes import TINY, blurred, quantile
from thenar.imaging.crop import LOG_LEVELS, UNSEEN, middle
from thenar.imaging.marks import bare_skin

MAP_SIZE = 80

_ANTIALIAS = 0.5  # map pixels
_WITHIN, _BARE = 0.95, 0.35  # the shares of a map pixel that must be palm, and must be free of marks
_WIDEST_BLANK = np.ones((13, 13), np.uint8)  # narrower gaps are the marks and creases that 0.2.0 blanked
_ROUNDING = 1e-4
_LEAST_EDGE, _TIMES_USUAL = 0.22, 8  # the bright side of an edge passes both, in curvature
_PEAK = 5  # times the usual power at its wavelength, from which a frequency is taken for the light's and not the skin's

_PADDED = 96
_RINGS = (32 * np.hypot(*np.meshgrid(*[np.fft.fftfreq(_PADDED)] * 2))).astype(np.intp)
_RING_SIZES = np.bincount(_RINGS.ravel())


class Creases(NamedTuple):
    map: Floats
    palm: Mask  # where the palm lies, with what marks hide
    banding: float  # the share of the energy that lay in bands, and was taken out
    spectrum: Floats  # the usual power in each ring of frequencies, 1/32 cycle a pixel wide


def creases_of(band: Pixels, span: int) -> Creases:
    """Of the central `span` pixels of one band. The palm's border is the same for strangers, and leaves no trace."""
    part = band[middle(span)]
    outline = cv2.morphologyEx((part != UNSEEN).view(np.uint8), cv2.MORPH_CLOSE, _WIDEST_BLANK) > 0
    skin = bare_skin(part)
    coverage = _reduced(skin)
    palm = (coverage if np.array_equal(skin, outline) else _reduced(outline)) > _WITHIN
    seen = palm & (coverage > _BARE)
    # A mean of the skin alone carries its tone across a mark and past the border, so that neither is an edge.
    brightness = _reduced(cv2.LUT(part, LOG_LEVELS) * skin) / (coverage + np.float32(TINY))
    curvature = cv2.Laplacian(brightness, -1, ksize=3) * seen
    curvature *= abs(curvature).max() > _ROUNDING  # or a blank picture's would be lifted like skin

    # A lamp's flicker and the shadows of slats are straight or regular, so they gather in a few peaks of the spectrum.
    spectrum = cv2.dft(cv2.copyMakeBorder(curvature, *(0, _PADDED - MAP_SIZE) * 2, 0), flags=cv2.DFT_COMPLEX_OUTPUT)
    power = spectrum[..., 0] ** 2 + spectrum[..., 1] ** 2 + np.float32(TINY)
    usual = np.exp(np.bincount(_RINGS.ravel(), np.log(power).ravel()) / _RING_SIZES + np.euler_gamma).astype(np.float32)
    kept = 1 / (1 + (cv2.GaussianBlur(power / usual[_RINGS], (3, 3), 0.8) / _PEAK) ** 2)
    plain = cv2.idft(spectrum * kept[..., None], flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[:MAP_SIZE, :MAP_SIZE]
    banding = 1 - float(np.vdot(power, kept) / power.sum())
    return Creases(plain * (seen & ~_edges_in(plain, seen)), palm, banding, usual / np.float32(seen.sum() + 1))


def directions(first: Floats, second: Floats | None = None) -> Floats:
    """The structure tensor, as [size, size, 2] vectors at double the angle. In two maps' joint one, noise cancels."""
    ax, ay = _slopes(first)
    bx, by = (ax, ay) if second is None else _slopes(second)
    return np.asarray(cv2.merge([ax * bx - ay * by, ax * by + ay * bx]), np.float32)


def straightness(vectors: Floats) -> float:
    """How much of a line's direction holds a few pixels further along it: 1 for ruled lines, little for grain."""
    near, far = (cv2.magnitude(*cv2.split(blurred(vectors, reach))).sum() for reach in (0.9, 3))
    return float(far / (near + TINY))


def _reduced(plane: np.ndarray) -> Floats:
    matrix = _reduction(len(plane))
    return matrix @ plane.astype(np.float32, copy=False) @ matrix.T


@cache
def _reduction(span: int) -> Floats:
    """The matrix that smooths one axis and shrinks it to the map's size, which is far quicker than a filter."""
    distance = ((np.arange(span) + 0.5) * MAP_SIZE / span - (np.arange(MAP_SIZE)[:, None] + 0.5)) / _ANTIALIAS
    weights = np.exp(-(distance**2) / 2) * (abs(distance) < 5)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _edges_in(curvature: Floats, seen: Mask) -> Mask:
    """Those of a patch of paint or a hard shadow. A crease is as sharply dark, but has no such bright side."""
    limit = max(_LEAST_EDGE, _TIMES_USUAL * quantile(abs(curvature[seen][::3]), 0.5))
    return cv2.dilate((curvature < -limit).view(np.uint8), np.ones((5, 5), np.uint8)) > 0


def _slopes(plane: Floats) -> tuple[Floats, Floats]:
    return np.asarray(cv2.Sobel(plane, -1, 1, 0), np.float32), np.asarray(cv2.Sobel(plane, -1, 0, 1), np.float32)
