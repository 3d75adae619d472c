"""The files of a request, sorted into pictures."""

from collections.abc import Mapping, Sequence

from thenar.engine.reading import Showing
from thenar.errors import ThenarError

Uploads = Mapping[str, Sequence[bytes]]  # by the name of their part


def part_names(bands: Sequence[str]) -> list[str]:
    return [f"image.{band}" for band in bands] or ["image"]


def showings(uploads: Uploads, bands: Sequence[str], *, exactly: int | None = None) -> list[Showing]:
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
    return [[shot] for shot in found]
