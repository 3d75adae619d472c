"""A file's bytes to an upright 8-bit picture. The format is told from the content, and the size before decoding."""

import io
import struct
import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from thenar.arrays import Pixels
from thenar.errors import UnusableImageError

MAX_PIXELS = 70_000_000  # above a 64-megapixel phone photo
MAX_SIDE = 20_000
WORKING_SIDE = 800  # a larger picture is reduced by a whole factor, to no less than this on its longer side
_FINEST_SIDE = 2500  # the same, when a distant palm needs more

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "HEIF")
_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error, cv2.error)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Decoding takes up to 16 bytes a pixel, so large pictures take turns. A JPEG of a phone's usual size needs far less.
_LARGE_PIXELS, _large_pictures = 3_000_000, threading.Semaphore(3)
_HUGE_PIXELS, _huge_pictures = 17_000_000, threading.Semaphore(1)

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)


@dataclass(frozen=True)
class Picture:
    pixels: Pixels  # [height, width] grey or [height, width, 3] RGB, perhaps reduced
    size: tuple[int, int]  # width and height before reduction
    file: bytes

    def magnified(self, factor: float) -> Pixels:
        """The pixels, that many times as fine if the file has them."""
        side = max(self.pixels.shape[:2])
        if factor <= 1 or side == max(self.size):
            return self.pixels
        return decode(self.file, min(round(factor * side), _FINEST_SIDE)).pixels


def decode(file: bytes, side: int = WORKING_SIDE) -> Picture:
    """Read a picture (the first, if the file holds several), keeping at least `side` pixels along its longer side."""
    try:
        with Image.open(io.BytesIO(file), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
                raise _too_many_pixels()
            with _turn_for(image):
                return _read(image, file, side)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_many_pixels() from None
    except UnidentifiedImageError:
        detail = "This is not a picture that can be read. Send a whole JPEG, PNG, TIFF, BMP, WebP, HEIC or AVIF file."
        raise UnusableImageError("unsupported_image", detail) from None
    except _DAMAGE:
        raise UnusableImageError("corrupt_image", "The file is damaged or cut short. Send it again.") from None


def _too_many_pixels() -> UnusableImageError:
    limit = f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} pixels a side"
    return UnusableImageError("too_many_pixels", f"The picture is past the limit of {limit}. Send a smaller one.")


def _turn_for(image: ImageFile.ImageFile) -> AbstractContextManager[object]:
    pixels = image.width * image.height
    if pixels > _HUGE_PIXELS:
        return _huge_pictures
    return _large_pictures if pixels > _LARGE_PIXELS and image.format not in ("JPEG", "MPO") else nullcontext()


def _read(opened: ImageFile.ImageFile, file: bytes, side: int) -> Picture:
    width, height = opened.size
    factor = max(1, max(width, height) // side)
    deep = opened.mode == "RGB" and any(";16" in str(tile.args) for tile in opened.tile)
    opened.draft("RGB", (max(1, width // factor), max(1, height // factor)))  # JPEG reduces as it decodes
    opened.load()
    image = _deep_colour(opened, file, factor) if deep else _plain(opened)
    if (rest := max(image.size) // side) > 1:
        image = image.reduce(rest)
    if (turn := _TURNS.get(opened.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    if (image.width > image.height) != (width > height):
        width, height = height, width
    return Picture(np.asarray(image), (width, height), file)


def _plain(image: Image.Image) -> Image.Image:
    """The picture as 8-bit grey or RGB, with what is transparent made black."""
    if image.mode.startswith(("I", "F")):
        return _eight_bits(np.asarray(image))
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        ground = Image.new("RGB", image.size)
        ground.paste(layer, mask=layer)
        return ground
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _deep_colour(high: Image.Image, file: bytes, factor: int) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, which holds four bits of a 12-bit camera's.

    Reading the file again in the opposite byte order gives the low one.
    """
    with Image.open(io.BytesIO(file), formats=_FORMATS) as low:
        low.tile = [tile._replace(args=_other_byte_order(tile.args)) for tile in low.tile]
        size = (max(1, high.width // factor), max(1, high.height // factor))
        bands = [cv2.resize(_joined(high, low, band), size, interpolation=cv2.INTER_AREA) for band in "RGB"]
    return _eight_bits(np.dstack(bands))


def _joined(high: Image.Image, low: Image.Image, band: str) -> np.ndarray:
    return np.asarray(high.getchannel(band), np.uint16) << 8 | np.asarray(low.getchannel(band))


def _other_byte_order(decoder_arguments: Any) -> Any:
    """The arguments are a raw mode, such as `RGB;16B`, alone or first in a tuple."""
    if isinstance(decoder_arguments, tuple):
        return (_other_byte_order(decoder_arguments[0]), *decoder_arguments[1:])
    return decoder_arguments[:-1] + ("L" if decoder_arguments.endswith("B") else "B")


def _eight_bits(levels: np.ndarray) -> Image.Image:
    """Scale by the depth that the values fill, since files seldom say how many of their 16 bits the camera used."""
    levels = levels.astype(levels.dtype.newbyteorder("="), copy=False)
    top = float(np.percentile(np.nan_to_num(levels[::4, ::4]), 99.9))  # not the maximum, which a hot pixel would set
    white = next((2**depth - 1 for depth in (1, *_SENSOR_DEPTHS) if top < 2**depth), top)
    return Image.fromarray(cv2.convertScaleAbs(levels, alpha=255 / white))
