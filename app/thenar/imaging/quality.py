"""Whether a crop holds enough of a palm's texture to be matched, and how much."""

from dataclasses import dataclass

import numpy as np

from thenar.arrays import Pixels
from thenar.imaging.crop import CORE, UNSEEN


@dataclass(frozen=True)
class Quality:
    figure: float
    fault: str | None


def assess(crop: Pixels, side: float) -> Quality:
    core = crop[CORE]
    if np.mean(core != UNSEEN) < 0.5:
        return Quality(0, "palm_out_of_frame")
    return Quality(0, "no_texture") if core.std() < 1 else Quality(1, None)
