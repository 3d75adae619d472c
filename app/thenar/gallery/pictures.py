"""From the pictures of a request to palms, with each refusal naming the picture at fault."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from thenar.errors import ThenarError, UnusableImageError
from thenar.imaging.acquisition import Capture, Palm, acquire
from thenar.monitoring import stage

Uploads = Mapping[str, Sequence[bytes]]  # the files of a request, by the name of their part
Shot = tuple[bytes, ...]  # one showing of a palm: a file for each band

MAX_SHOTS = 20


def part_names(bands: Sequence[str]) -> list[str]:
    return [f"image.{band}" for band in bands] or ["image"]


def shots(uploads: Uploads, bands: Sequence[str], *, exactly: int | None = None) -> list[Shot]:
    """Pair the nth file of each band."""
    names = part_names(bands)
    wanted = f"Send each picture as {' and '.join(f'a part named {name!r}' for name in names)}."
    if unknown := sorted(uploads.keys() - set(names)):
        raise ThenarError("unknown_band", f"This gallery takes no part named {unknown[0][:80]!r}. {wanted}")
    if not uploads:
        raise ThenarError("invalid_request", f"The request has no image. {wanted}", field="image")
    if len({len(uploads.get(name, ())) for name in names}) > 1:
        raise ThenarError("missing_band", f"Every picture needs all its bands. {wanted}")
    found = list(zip(*(uploads[name] for name in names), strict=True))
    if exactly is not None and len(found) != exactly:
        raise ThenarError("invalid_request", f"This route takes {exactly} image(s), not {len(found)}.", field="image")
    if len(found) > MAX_SHOTS:
        raise ThenarError("too_many_images", f"Send at most {MAX_SHOTS} images at once, and append the rest.")
    return found


def palm_in(shot: Shot, capture: Capture, position: int = 0) -> Palm:
    with blaming(position), stage("acquire"):
        return acquire(shot, capture)


@contextmanager
def blaming(position: int) -> Iterator[None]:
    try:
        yield
    except UnusableImageError as error:
        raise UnusableImageError(error.code, error.detail, **error.facts, image=position) from None


def digest(shot: Shot) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(file).digest() for file in shot)).digest()
