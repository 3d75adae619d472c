"""Other cameras, light and patterns for a palm that has been read. They work on its crop, to spare finding it again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from thenar.common.arrays import Pixels
from thenar.imaging.crop import CORE_SIZE, CROP_SIZE, UNSEEN, WHOLE_PICTURE, filled
from thenar.imaging.palm import Palm
from thenar.lab.drawing.patterns import Pattern, between
from thenar.lab.drawing.spoiling import to_pixels

_CORE = (WHOLE_PICTURE.astype(np.float64) - 0.5) * CORE_SIZE + CROP_SIZE / 2
_PLACES = np.dstack([*np.indices((CROP_SIZE, CROP_SIZE), np.float32)[::-1]])


@dataclass(frozen=True)
class Camera:
    side: float  # pixels across the palm square, at most
    blur: float  # in crop pixels
    exposure: float
    grain: float  # grey levels
    jpeg: int

    @classmethod
    def poor(cls, dice: Generator, worst: float = 1) -> Self:
        """One with a fault or two. Up to a `worst` of 1 most palms still match."""

        def fault(none: float, much: float) -> float:
            return float(none * (much / none) ** (worst * dice.random() * (dice.random() < 0.45)))

        return cls(
            fault(160, 60), fault(0.4, 2.2), fault(1, dice.choice([0.25, 0.25, 1.4])), fault(0.5, 5), int(fault(92, 30))
        )

    @classmethod
    def out_of_focus(cls, dice: Generator) -> Self:
        """Its grain and JPEG's blocks come after the lens, and pass for detail."""
        return cls(160, between(dice, 2.5, 10), 1, dice.uniform(0, 4), int(dice.integers(45, 95)))

    def shoot(self, palm: Palm, random: Generator) -> Palm:
        side = min(self.side, palm.side)
        size = round(1.3 * CROP_SIZE * side / CORE_SIZE)
        view = cv2.getRotationMatrix2D((CROP_SIZE / 2, CROP_SIZE / 2), random.normal(0, 12), side / CORE_SIZE)
        view = view + np.array([0, 0, (size - CROP_SIZE) / 2])

        def shot(skin: Pixels) -> Pixels:
            soft = cv2.GaussianBlur(skin.astype(np.float32), (0, 0), np.hypot(self.blur, 0.3 * CORE_SIZE / side))
            light = self.exposure * cv2.warpAffine(soft, view, (size, size), borderMode=cv2.BORDER_REPLICATE)
            picture = to_pixels(light + self.grain * random.standard_normal((size, size), np.float32))
            saved = cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg])[1], 0)
            return cv2.warpAffine(saved, view, skin.shape, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)  # type: ignore

        return replace(_changed(palm, shot), place=palm.place * np.float32(side / palm.side))


def under(pattern: Pattern, palm: Palm, random: Generator) -> Palm:
    """Palm squares differ a little in shape, so a pattern is stretched differently in each crop."""
    corners = (_CORE - CROP_SIZE / 2) @ (
        np.eye(2) + random.normal(0, 0.02, (2, 2)) * random.random() * bool(pattern.slack)
    ) + CROP_SIZE / 2
    return _changed(palm, lambda skin: pattern.over(skin, corners, random))


def faded(palm: Palm, contrast: float) -> Palm:
    """As skin shows in flat light, where any pattern buries it."""
    return _changed(palm, lambda skin: to_pixels(contrast * skin + (1 - contrast) * cv2.blur(skin, (25, 25))))


def relit(palm: Palm, random: Generator) -> Palm:
    """As on another day: light from the side brings out the relief, and shades the hills and hollows anew."""

    def lit(skin: Pixels) -> Pixels:
        relief = cv2.GaussianBlur(np.log(skin + np.float32(8)), (0, 0), random.uniform(1, 3))
        x, y = random.normal(0, 0.16, 2)
        hills = random.normal(0, between(random, 0.02, 0.1), (random.integers(6, 16),) * 2)
        shade = cv2.resize(hills, skin.shape, interpolation=cv2.INTER_CUBIC)
        return to_pixels(0.9 * skin * np.exp(x * cv2.Sobel(relief, -1, 1, 0) + y * cv2.Sobel(relief, -1, 0, 1) + shade))

    return _changed(palm, lit)


def flexed(palm: Palm, random: Generator) -> Palm:
    """As when the hand is cupped, or the thumb has moved."""
    bends = random.normal(0, between(random, 1.5, 4), (random.integers(4, 8),) * 2 + (2,)).astype(np.float32)
    field = cv2.resize(bends, (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_CUBIC) + _PLACES
    return _changed(
        palm, lambda skin: to_pixels(cv2.remap(skin, field, None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT))
    )


def unmoved(palm: Palm, random: Generator) -> Palm:
    """The next frame of a hand that lies still, while the light changes."""
    slope, grain = np.linspace(1, random.uniform(0.8, 1), CROP_SIZE), random.uniform(0, 1.5)
    return _changed(palm, lambda skin: to_pixels(skin * slope + random.normal(0, grain, skin.shape)))


def held_stiff(palm: Palm, random: Generator) -> Palm:
    """The hand has moved without flexing, or the picture was cut and saved anew."""
    move = cv2.getRotationMatrix2D((CROP_SIZE / 2,) * 2, random.normal(0, 4), np.exp(random.normal(0, 0.06)))
    move = move + np.c_[np.zeros((2, 2)), random.normal(0, between(random, 1, 10), 2)]
    moved = _changed(palm, lambda skin: to_pixels(cv2.warpAffine(skin, move, skin.shape, flags=cv2.INTER_CUBIC)))
    was_seen = cv2.warpAffine(palm.crop[0], move, (CROP_SIZE, CROP_SIZE), flags=cv2.INTER_NEAREST) != UNSEEN
    return Camera.poor(random, worst=0.6).shoot(replace(moved, crop=moved.crop * was_seen), random)


def with_creases_blanked(palm: Palm, random: Generator) -> Palm:
    """As 0.2.0 stored many a palm."""
    skin = filled(palm.crop[0])
    depth = cv2.GaussianBlur(skin, (0, 0), 1) / cv2.GaussianBlur(skin, (0, 0), 7)
    deepest = depth < np.quantile(depth[palm.crop[0] != UNSEEN], random.uniform(0.01, 0.07))
    return replace(palm, crop=palm.crop * (cv2.dilate(deepest.view(np.uint8), np.ones((5, 5), np.uint8)) == 0))


def _changed(palm: Palm, change: Callable[[Pixels], Pixels]) -> Palm:
    crop = np.stack([np.maximum(change(filled(band, (7,)).astype(np.uint8)), UNSEEN + 1) for band in palm.crop])
    return replace(palm, crop=crop * (palm.crop != UNSEEN))
