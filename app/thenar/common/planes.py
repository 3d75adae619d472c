"""Small operations on maps, in the forms that are quickest for a few thousand values."""

import cv2
import numpy as np

from thenar.common.arrays import Floats

TINY = 1e-9


def quantile(values: np.ndarray, share: float) -> float:
    return float(np.sort(values, axis=None)[int(share * values.size)]) if values.size else 0.0


def blurred(plane: np.ndarray, reach: float) -> Floats:
    size = 2 * round(2.6 * reach) + 1
    return np.asarray(cv2.GaussianBlur(plane, (size, size), reach), np.float32)
