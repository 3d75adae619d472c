"""How far an alignment had to bend. Skin never lies the same way twice, while dirt on a glass is rigid."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from thenar.common.arrays import Floats
from thenar.common.planes import TINY
from thenar.imaging.creases import MAP_SIZE
from thenar.matching.alignment.elastic import rigid_field

_CELL = 8  # map pixels
_CELLS = MAP_SIZE // _CELL
_MIDDLES = np.s_[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL]
_PLACES = rigid_field(np.eye(2, 3, dtype=np.float32))
_FLAT = np.c_[_PLACES[_MIDDLES].reshape(-1, 2), np.ones(_CELLS**2)]  # spans every view of a flat, rigid thing


class Bending(NamedTuple):
    reach: float  # in map pixels, where the lines agree
    share: float  # of the agreement, which is lost without it


def bending_of(field: Floats, first: Floats, second: Floats) -> Bending:
    """For two line maps, of which `field` has laid the second over the first."""
    votes = cv2.resize(first * second, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 1).clip(0) + 1e-6
    places = field[_MIDDLES].reshape(-1, 2)
    bends = places - _FLAT @ np.linalg.lstsq(_FLAT * votes, places * votes, rcond=None)[0]
    undoing = _PLACES - cv2.resize(bends.reshape(_CELLS, _CELLS, 2).astype(np.float32), (MAP_SIZE, MAP_SIZE))
    unbent = cv2.remap(second, undoing, None, cv2.INTER_CUBIC)
    kept = float(np.vdot(first, unbent) / (np.vdot(first, second) + TINY))
    return Bending(math.sqrt(np.mean((votes * bends) ** 2) / np.mean(votes**2)), max(1 - kept, 0))
