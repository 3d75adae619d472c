"""Pictures in the forms that callers have them, as the bytes of files. The client uses this, so it loads no OpenCV."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from thenar.errors import ThenarError

File: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | PIL.Image.Image | NDArray[Any]
Still: TypeAlias = File | Mapping[str, File]  # the second has a file for each band
Image: TypeAlias = Still | list[Any] | tuple[Any, ...]  # a list of stills is a burst

ACCEPTED = "a path, a file's bytes, a binary file, a Pillow image, an array of pixels, or a list of those for a burst"


def frames_of(image: Image) -> list[Still]:
    return list(image) if isinstance(image, list | tuple) else [image]


def file_of(image: object) -> bytes:
    """Pixels are written without loss, so that they give what their file would."""
    match image:
        case str() | os.PathLike():
            return Path(image).read_bytes()
        case bytes() | bytearray() | memoryview():
            return bytes(image)
        case PIL.Image.Image():
            return _written(PIL.ImageOps.exif_transpose(image))
        case np.ndarray():
            return _written(PIL.Image.fromarray(_red_first(image)))
        case _ if hasattr(image, "read") and isinstance(content := image.read(), bytes):
            return content
    raise _not_an_image(type(image).__name__)


def _written(picture: PIL.Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _red_first(pixels: NDArray[Any]) -> NDArray[Any]:
    """OpenCV puts blue first and others red. Skin is redder than it is blue, and a hand is shown in the middle."""
    if pixels.dtype != np.uint8 or not pixels.size or not (pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,))):
        raise _not_an_image(f"array of {pixels.dtype} with shape {pixels.shape}")
    if pixels.ndim == 2:
        return pixels
    height, width = pixels.shape[:2]
    middle = pixels[height // 4 : height - height // 4 : 4, width // 4 : width - width // 4 : 4]
    if middle[..., 0].mean() >= middle[..., 2].mean():
        return pixels
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def _not_an_image(kind: str) -> ThenarError:
    return ThenarError("not_an_image", f"An image is {ACCEPTED}; this {kind} is not.")
