"""The way from uploaded files to a palm crop that is fit to match."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from thenar.common.arrays import Doubles, Pixels
from thenar.errors import UnusableImageError
from thenar.imaging.colour import brightest_channel
from thenar.imaging.crop import CORE_SIZE
from thenar.imaging.cutting.segmentation import cut_out, ready_made
from thenar.imaging.cutting.skin import is_all_skin
from thenar.imaging.decoding.files import Picture, decode
from thenar.imaging.finding import networks
from thenar.imaging.finding.finder import PostureError, Sighting, find_palm
from thenar.imaging.finding.fingers import raised_fingers
from thenar.imaging.finding.networks import Skeleton
from thenar.imaging.finding.posture import palm_square
from thenar.imaging.geometry import Square
from thenar.imaging.palm import Palm
from thenar.imaging.quality import LEAST_QUALITY, WHITE
from thenar.imaging.refusals import refusal, wrong_capture

Capture = Literal["hand", "roi"]
Shot = Sequence[bytes]  # one picture: a file for each band

_SHAPE_TOLERANCE = 1.02  # between the bands' ratios of width to height
_MOST_OBLONG_CROP = 1.15
_LARGEST_PALM_OF_A_HAND = 0.7  # of the picture's longer side
_UNLIT = 16  # nothing in such a picture is brighter


@dataclass(frozen=True)
class Inspection:
    palm: Palm | None  # a refused palm may still have been located
    refusal: UnusableImageError | None
    size: tuple[int, int]  # width and height of the upright picture
    skeleton: Skeleton | None = None

    @property
    def fit_to_enroll(self) -> bool:
        return self.refusal is None and self.palm is not None and self.palm.fit_to_enroll

    @property
    def advice(self) -> UnusableImageError | None:
        """The refusal, or else why the picture is not fit to enrol."""
        return refusal(self.palm.weakness) if self.palm and not self.fit_to_enroll else self.refusal

    @property
    def fingers(self) -> int | None:
        return raised_fingers(self.skeleton) if self.skeleton else None


def acquire(images: Shot, capture: Capture) -> Palm:
    """The palm in one capture, given as one image a band. Raises `UnusableImageError` unless it is fit to match."""
    inspection = inspect(images, capture)
    if inspection.refusal is not None:
        raise inspection.refusal
    assert inspection.palm is not None
    return inspection.palm


def inspect(images: Shot, capture: Capture) -> Inspection:
    """Like `acquire`, but raises only for a file that cannot be decoded or is past a limit."""
    return inspect_pictures([decode(image) for image in images], capture)


def inspect_pictures(bands: Sequence[Picture], capture: Capture, hand: Skeleton | None = None) -> Inspection:
    """The stages from a picture to a palm. A `hand` that is known already, in the first band, is not looked for."""
    size = bands[0].size
    try:
        palm, sighting = _cut_hand(bands, hand) if capture == "hand" else (_cut_whole(bands), None)
    except UnusableImageError as error:
        skeleton = error.skeleton if isinstance(error, PostureError) else None
        return Inspection(None, _bad_light(bands[0].pixels, skeleton) or error.with_traceback(None), size, skeleton)
    palm = replace(palm, size=size, digest=digest([band.file for band in bands])).assessed()
    fault = refusal(palm.weakness) if palm.quality < LEAST_QUALITY else None
    return Inspection(palm, fault, size, sighting.skeleton if sighting else None)


def digest(files: Shot) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(file).digest() for file in files)).digest()


def warm_up() -> None:
    """Load the models, so that the first request does not wait for them."""
    networks.graphs()


def _bad_light(pixels: Pixels, hand: Skeleton | None) -> UnusableImageError | None:
    """In the dark the finder errs, and it takes a palm that is burnt out for the back of a hand."""
    if np.percentile(brightest_channel(pixels[::4, ::4]), 99) < _UNLIT:
        return refusal("too_dark")
    return refusal("glare") if hand and np.median(palm_square(hand).rough_cut(pixels, 16)) >= WHITE else None


def _cut_hand(pictures: Sequence[Picture], hand: Skeleton | None) -> tuple[Palm, Sighting]:
    """One place serves all bands: that of the first band to show a hand."""
    shapes = [width / height for width, height in (picture.size for picture in pictures)]
    if max(shapes) > _SHAPE_TOLERANCE * min(shapes):
        raise refusal("band_mismatch")
    for picture in pictures:
        if seen := Sighting.of(hand) if hand else find_palm(picture.pixels):
            place = (seen.square.corners + 0.5) / picture.pixels.shape[1::-1]
            crop = np.stack([_band_at(place, band, seen.skeleton) for band in pictures])
            return Palm(crop, place.astype(np.float32), hand=seen.hand, is_unsure=not seen.is_sure), seen
    raise _why_no_hand(pictures[0].pixels)


def _band_at(place: Doubles, picture: Picture, hand: Skeleton | None) -> Pixels:
    """A distant palm needs more of the file's pixels than finding it did."""
    pixels = picture.magnified(CORE_SIZE / Square.at(place, picture.pixels).side)
    return cut_out(pixels, Square.at(place, pixels), hand)


def _why_no_hand(pixels: Pixels) -> UnusableImageError:
    if _could_be_a_crop(pixels) and Palm(ready_made(pixels)[None]).forecast.figure >= LEAST_QUALITY:
        return wrong_capture("hand")
    return refusal("no_hand")


def _cut_whole(pictures: Sequence[Picture]) -> Palm:
    """Strangers' whole hands share an outline and a background, so they must not pass for crops."""
    pixels = pictures[0].pixels
    if not _could_be_a_crop(pixels) and _shows_a_hand(pixels):
        raise wrong_capture("roi")
    return Palm(np.stack([ready_made(picture.pixels) for picture in pictures]))


def _could_be_a_crop(pixels: Pixels) -> bool:
    return max(pixels.shape[:2]) <= _MOST_OBLONG_CROP * min(pixels.shape[:2]) and is_all_skin(pixels)


def _shows_a_hand(pixels: Pixels) -> bool:
    try:
        palm = find_palm(pixels, thorough=False)
    except UnusableImageError:
        return True
    return palm is not None and palm.square.side < _LARGEST_PALM_OF_A_HAND * max(pixels.shape[:2])
