"""What two crease maps share of long, dark lines, and whether those run as a palm's do."""

import math

import cv2
import numpy as np
from scipy import fft

from thenar.common.arrays import Floats, Mask
from thenar.common.planes import TINY, blurred
from thenar.imaging.creases import MAP_SIZE

_PADDED, _HEADINGS = 96, 6
_LENGTH, _WIDTH, _SURROUND = 5, 1, 2.5  # of the filter, as standard deviations in map pixels
_KEPT = np.ix_(*[np.r_[: _PADDED // 4, -_PADDED // 4 : 0]] * 2)  # the lower half of the frequencies is enough

_Y, _X = np.indices((MAP_SIZE, MAP_SIZE), np.float32) / MAP_SIZE - 0.5
_LENGTHWISE = np.clip(4.4 * _Y, -1, 1) * np.exp(-10 * _X**2)


def shared_long_lines(first: Floats, second: Floats, seen: Mask) -> Floats:
    """For every fourth seen pixel: the strongest line through it that both maps have, over their usual strength."""
    spectrum = fft.fft2(first + np.complex64(1j) * second, (_PADDED, _PADDED))[_KEPT]  # two real maps in one transform
    lines = fft.ifft2(spectrum * _FILTERS)[:, : MAP_SIZE // 2, : MAP_SIZE // 2][:, seen[::2, ::2]]
    own, other = (part / np.float32(np.linalg.norm(part) + TINY) for part in (lines.real, lines.imag))
    return np.minimum(own, other).max(axis=0) * math.sqrt(lines.size)


def like_a_palms(directions: Floats) -> float:
    """Below the fingers a palm's lines run across it, and towards the wrist along it. From -1 to 1."""
    along, aslant = cv2.split(blurred(directions, 3))
    strength = np.sqrt(cv2.magnitude(along, aslant)) + np.float32(TINY)
    return float(np.vdot(along / strength, _LENGTHWISE) / np.vdot(strength, abs(_LENGTHWISE)))


def _filter(heading: float) -> Floats:
    down, across = np.meshgrid(*[np.fft.fftfreq(_PADDED)] * 2, indexing="ij")
    turned = (across + 1j * down)[_KEPT] * np.exp(-1j * heading)

    def bell(frequency: Floats, spread: float) -> Floats:
        return np.exp(-2 * (np.pi * frequency * spread) ** 2)

    return (bell(turned.real, _LENGTH) * (bell(turned.imag, _WIDTH) - bell(turned.imag, _SURROUND))).astype(np.float32)


_FILTERS = np.array([_filter(heading) for heading in np.arange(_HEADINGS) * np.pi / _HEADINGS])
