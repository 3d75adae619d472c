"""The windowed (short-time) Fourier transform of a picture, and its inverse by overlap-add."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from thenar.arrays import Floats

Spectra = NDArray[np.complex64]  # [rows, columns, WINDOW, WINDOW // 2 + 1]

WINDOW = 16
_HOP = WINDOW // 2
_ARCH = np.sin(np.pi * (np.arange(WINDOW, dtype=np.float32) + 0.5) / WINDOW)
_TAPER = np.outer(_ARCH, _ARCH)  # its squares sum to one over the four windows that hold a pixel

FREQUENCY = np.hypot(fft.fftfreq(WINDOW)[:, None], fft.rfftfreq(WINDOW)).astype(np.float32)  # cycles a pixel


def local_spectra(picture: Floats) -> Spectra:
    """The spectra of a square picture whose side is a multiple of half a window."""
    return fft.rfft2(sliding_window_view(picture, (WINDOW, WINDOW))[::_HOP, ::_HOP] * _TAPER)


def from_spectra(spectra: Spectra) -> Floats:
    """Undo `local_spectra`, less a rim of half a window, which too few windows cover."""
    count = len(spectra)
    quarters = (fft.irfft2(spectra) * _TAPER).reshape(count, count, 2, _HOP, 2, _HOP)
    tiles = (
        quarters[1:, 1:, 0, :, 0]
        + quarters[1:, :-1, 0, :, 1]
        + quarters[:-1, 1:, 1, :, 0]
        + quarters[:-1, :-1, 1, :, 1]
    )
    return tiles.swapaxes(1, 2).reshape((count - 1) * _HOP, -1)
