"""Fitting `models/quality.json`: a picture's signs to its agreement with good pictures of the same palm."""

from typing import Any

import numpy as np

from thenar.common.arrays import Doubles
from thenar.imaging.quality import PERFECT_AGREEMENT, SIGNS
from thenar.lab.fitting.descent import fit_perceptron

_HINGES, _WEIGHTS = (-1,) * 4, 24
_USUAL_ERROR = 3  # a larger one pulls no harder, since a palm that is held another way also fails


def fit_quality(pictures: Doubles) -> dict[str, Any]:
    """Each row is a picture's signs, and then its agreement."""
    signs, agreement = pictures[:, :-1], pictures[:, -1].clip(max=PERFECT_AGREEMENT)

    def loss(forecasts: Doubles) -> tuple[float, Doubles]:
        errors = np.where(agreement < PERFECT_AGREEMENT, forecasts - agreement, (forecasts - agreement).clip(max=0))
        lengths = np.hypot(errors, _USUAL_ERROR)
        return float(lengths.sum()), errors / lengths

    return fit_perceptron(signs, loss, _HINGES, _WEIGHTS, decay=10).to_json(SIGNS)
