"""What the imaging tests share: drawn hands, and the real matcher as the judge of a crop."""

from functools import cache

import cv2
import numpy as np
import pytest

from tests.palms import png
from thenar import compare
from thenar.errors import UnusableImageError
from thenar.imaging.acquisition import acquire
from thenar.lab.drawing.hand import draw_hand

hand = cache(draw_hand)


def palm_of(picture, capture="hand"):
    return acquire([picture if isinstance(picture, bytes) else png(picture)], capture)


@cache
def enrolled(identity):
    return palm_of(hand(identity, 1))


def refused(picture, capture="hand"):
    with pytest.raises(UnusableImageError) as raised:
        palm_of(picture, capture)
    return raised.value


def matches(palm, sample):
    return compare(sample, palm).match


def levels(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def burnt_out(picture):
    return levels(picture.mean(axis=2) ** 2 / 50)


def resized(picture, factor):
    return cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def padded(picture, top=0, bottom=0, left=0, right=0):
    """The picture on a wider ground of its corner's colour."""
    return cv2.copyMakeBorder(picture, top, bottom, left, right, cv2.BORDER_CONSTANT, value=picture[0, 0].tolist())


def turned(picture, degrees):
    """The picture turned about its centre, and the matrix that takes its points there."""
    height, width = picture.shape[:2]
    side = round(np.hypot(width, height))
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    matrix[:, 2] += (side - width) / 2, (side - height) / 2
    return cv2.warpAffine(picture, matrix, (side, side), borderValue=picture[0, 0].tolist()), matrix


def offset(corners, expected):
    """How far the worst corner lies from its place, in sides of the palm."""
    return np.linalg.norm(corners - expected, axis=1).max() / np.linalg.norm(expected[1] - expected[0])
