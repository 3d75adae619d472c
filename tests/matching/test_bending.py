"""A flat thing seen from anywhere has no bend, and skin has."""

import cv2
import numpy as np
import pytest

from thenar.imaging.creases import MAP_SIZE
from thenar.matching.alignment.elastic import rigid_field
from thenar.matching.bending import bending_of

LINES = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(MAP_SIZE, MAP_SIZE)).astype(np.float32), (0, 0), 1)


def any_view(random):
    return rigid_field((np.eye(2, 3) + random.normal(0, [0.1, 0.1, 4], (2, 3))).astype(np.float32))


def wave(height):
    return height * np.sin(np.arange(MAP_SIZE, dtype=np.float32) / 6)[:, None, None]


@pytest.mark.parametrize("seed", range(5))
def test_no_shift_turn_zoom_or_slant_is_a_bend(seed):
    assert bending_of(any_view(np.random.default_rng(seed)), LINES, LINES) == pytest.approx((0, 0), abs=1e-3)


def test_more_is_owed_to_a_deeper_bend():
    view = any_view(np.random.default_rng(0))
    slight, deep = (bending_of(view + wave(height), LINES, LINES) for height in (0.5, 2))
    assert deep.reach == pytest.approx(4 * slight.reach, rel=0.01)
    assert 0 < slight.share < 0.1 < 0.3 < deep.share


def test_a_bend_where_no_lines_agree_does_not_count():
    field, upper = any_view(np.random.default_rng(0)), LINES.copy()
    field[MAP_SIZE // 2 :] += wave(2)[MAP_SIZE // 2 :]
    upper[MAP_SIZE // 2 :] = 0
    assert bending_of(field, upper, LINES).reach < 0.01 < 0.5 < bending_of(field, LINES, LINES).reach
