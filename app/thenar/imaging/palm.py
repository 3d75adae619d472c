"""A palm as it was read from a picture or a burst, and as it is stored."""

import struct
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import cv2
import numpy as np

from thenar.common.arrays import Doubles, Floats, Pixels
from thenar.errors import ApiCode, ThenarError
from thenar.imaging.creases import Creases, creases_of
from thenar.imaging.crop import CLOSE_SIZE, CORE_SIZE, CROP_SIZE, WHOLE_PICTURE, is_wide, widened
from thenar.imaging.quality import ENROLMENT_QUALITY, UNSURE_QUALITY, Quality, assess

Hand = Literal["left", "right"]
HANDS: tuple[Hand | None, ...] = (None, "left", "right")

# A stored palm is a head and then a PNG file, with the bands one below the other.
_FORMAT = 2
_HEADS = {
    1: struct.Struct("<B32s8f"),  # format, digest, place
    2: struct.Struct("<B32s8f2IdB"),  # the same, then size, quality, hand
}


@dataclass(frozen=True, eq=False)
class Palm:
    """All that Thenar keeps of a picture. Features and weights are made from it, and can be made again."""

    crop: Pixels = field(repr=False)  # [bands, CROP_SIZE, CROP_SIZE]; see `thenar.imaging.crop`
    # [4, 2], the palm square's corners as shares of the picture's width and height
    place: Floats = field(default_factory=WHOLE_PICTURE.copy, repr=False)
    size: tuple[int, int] = (CORE_SIZE, CORE_SIZE)  # width and height of the upright picture
    quality: float = 1.0  # 0 to 1
    hand: Hand | None = None  # as it looks in the picture; a ready crop does not tell
    digest: bytes = field(default=bytes(32), repr=False)  # SHA-256 of the files, by which a retry is known
    is_unsure: bool = False  # whether the finder doubted that it is a palm, which holds its quality down

    @property
    def roi(self) -> Doubles:
        """[4, 2], the palm square's corners in the upright picture, clockwise from its top left."""
        return self.place.astype(np.float64) * self.size

    @property
    def side(self) -> float:
        """How many pixels of the picture the palm square spans, where it is narrowest."""
        return float(np.linalg.norm(np.diff(self.roi, axis=0), axis=1).min())

    @property
    def fit_to_enroll(self) -> bool:
        return self.quality >= ENROLMENT_QUALITY

    @cached_property
    def creases(self) -> list[Creases]:
        """For each band, of all that it shows."""
        return [creases_of(band, CROP_SIZE if is_wide(self.crop) else CLOSE_SIZE) for band in self.crop]

    @cached_property
    def forecast(self) -> Quality:
        """Of the worst band."""
        bands = [assess(band, creases, self.side) for band, creases in zip(self.crop, self.creases, strict=True)]
        return min(bands, key=lambda quality: quality.figure)

    @property
    def weakness(self) -> ApiCode:
        """What to change for a better picture."""
        return "back_of_hand" if self.is_unsure and self.quality == UNSURE_QUALITY else self.forecast.weakness

    def assessed(self) -> Self:
        """With the quality that is forecast for it."""
        palm = replace(self, quality=min(self.forecast.figure, UNSURE_QUALITY if self.is_unsure else 1))
        vars(palm).update(creases=self.creases, forecast=self.forecast)  # the crop is the same
        return palm

    def to_bytes(self) -> bytes:
        facts = *self.size, self.quality, HANDS.index(self.hand)
        head = _HEADS[_FORMAT].pack(_FORMAT, self.digest, *self.place.flat, *facts)
        return head + cv2.imencode(".png", np.vstack(list(self.crop)))[1].tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        """Open what `to_bytes` wrote, in this release or an earlier one."""
        head = _HEADS.get(stored[0]) if stored else None
        png = np.frombuffer(stored[head.size :] if head else b"", np.uint8)
        bands = cv2.imdecode(png, cv2.IMREAD_GRAYSCALE) if png.size else None
        if head is None or bands is None or len(bands) % bands.shape[1]:
            raise ThenarError("bad_palm", "These bytes are not from `Palm.to_bytes`, or are from a later release.")
        version, digest, *facts = head.unpack_from(stored)
        crop = widened(np.asarray(bands, np.uint8).reshape(-1, bands.shape[1], bands.shape[1]))
        place = np.array(facts[:8], np.float32).reshape(4, 2)
        if version == 1:
            return cls(crop, place, digest=digest)
        width, height, quality, hand = facts[8:]
        return cls(crop, place, (width, height), quality, HANDS[hand], digest)
