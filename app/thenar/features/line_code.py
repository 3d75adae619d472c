"""The line code: a palm's creases as oriented filter responses of even contrast."""

import cv2
import numpy as np

from thenar.arrays import Codes, Pixels
from thenar.imaging.crop import CORE, filled

VERSION = "lines-0"
LINE_SHAPE = (6, 32, 32)
LINE_CODE = np.dtype([("map", np.int8, LINE_SHAPE), ("place", np.float32, (4, 2))])


def _kernel(angle: float) -> np.ndarray:
    y, x = np.mgrid[-6:7, -6:7]
    across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    envelope = np.exp(-((across / 1.2) ** 2 + (along / 2.4) ** 2) / 2)
    wave = envelope * np.cos(2 * np.pi * across / 4.5)
    return (wave - envelope * wave.sum() / envelope.sum()).astype(np.float32)


_KERNELS = [_kernel(np.pi * step / 6) for step in range(6)]


def line_code(crop: Pixels) -> Codes:
    picture = cv2.resize(filled(crop)[CORE], (64, 64), interpolation=cv2.INTER_AREA)
    responses = np.stack([cv2.filter2D(picture, -1, kernel)[::2, ::2] for kernel in _KERNELS])
    responses -= responses.mean(axis=0)
    length = np.linalg.norm(responses, axis=0)
    spectrum = np.fft.fft2(responses / (length + 0.1 * length.mean() + 1e-6))
    power = np.fft.fftshift(np.abs(spectrum) ** 2, axes=(1, 2))
    power = np.fft.ifftshift(np.stack([cv2.GaussianBlur(plane, (0, 0), 2) for plane in power]), axes=(1, 2))
    white = np.fft.ifft2(spectrum / np.sqrt(power + 0.5 * power.mean() + 1e-9)).real
    return np.clip(np.rint(white * 30 / (white.std() + 1e-9)), -127, 127).astype(np.int8)
