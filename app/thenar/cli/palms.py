"""Commands that send palms to a running service."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from thenar.api.answers import Comparison, Enrolment, Identification, Verification
from thenar.cli.options import BandsOption, CaptureOption, GalleryOption, JsonOption, ThresholdOption, UrlOption
from thenar.cli.output import ERROR, MATCH, NO_MATCH, counted, report
from thenar.client import Client, Image, ServiceError
from thenar.errors import ThenarError

UserArgument = Annotated[str, Argument(metavar="USER", help="The user's id.")]
ImageArgument = Annotated[list[Path], Argument(metavar="IMAGE", help="A picture of a palm; with --band, one a band.")]


def enroll(
    user: UserArgument,
    files: Annotated[list[Path], Argument(metavar="IMAGE", help="Pictures of one palm or both; best three of each.")],
    append: Annotated[bool, Option("--append", help="Add to the samples of a user who exists.")] = False,
    replace: Annotated[bool, Option("--replace", help="Swap all of the user's samples (admin).")] = False,
    force: Annotated[bool, Option("--force", help="Skip the palm checks, as for a second hand (admin).")] = False,
    bands: BandsOption = None,
    gallery: GalleryOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Enrol a user: all the pictures, or none."""
    images = _images(files, bands)
    with Client(url, gallery=gallery) as client, _in_the_users_terms(images):
        answer = client.enroll(user, *images, append=append, replace=replace, force=force)
    report(answer, as_json, [enrolment_line(answer)])


def identify(
    files: ImageArgument,
    threshold: ThresholdOption = None,
    top_k: Annotated[int, Option(metavar="N", help="List up to this many matching users.")] = 1,
    bands: BandsOption = None,
    gallery: GalleryOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find whose palm this is. Exits with 0 for a match and 1 for none."""
    with Client(url, gallery=gallery) as client:
        answer = client.identify(_one_image(files, bands), threshold=threshold, top_k=top_k)
    others = [f"Also: {other.user_id} (score {_figure(other.score)})" for other in answer.candidates[1:]]
    report(answer, as_json, [decision_line(answer), *others])
    raise Exit(MATCH if answer.match else NO_MATCH)


def verify(
    user: UserArgument,
    files: ImageArgument,
    threshold: ThresholdOption = None,
    bands: BandsOption = None,
    gallery: GalleryOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check that a palm is this user's. Exits with 0 if it is and 1 if not."""
    with Client(url, gallery=gallery) as client:
        answer = client.verify(user, _one_image(files, bands), threshold=threshold)
    report(answer, as_json, [decision_line(answer)])
    raise Exit(MATCH if answer.match else NO_MATCH)


def compare(
    files: Annotated[tuple[Path, Path], Argument(metavar="IMAGE IMAGE", help="Two pictures of palms.")],
    threshold: ThresholdOption = None,
    capture: CaptureOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Tell whether two pictures show one palm. Exits with 0 if they do and 1 if not."""
    with Client(url) as client, _in_the_users_terms(list(files)):
        answer = client.compare(*files, capture=capture, threshold=threshold)
    report(answer, as_json, [decision_line(answer)])
    raise Exit(MATCH if answer.match else NO_MATCH)


def inspect(
    files: ImageArgument,
    capture: CaptureOption = None,
    bands: BandsOption = None,
    gallery: GalleryOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Tell whether a picture is usable, and what to change if not."""
    with Client(url, gallery=gallery) as client:
        answer = client.inspect(_one_image(files, bands), capture=capture)
    line = f"Usable, quality {answer.quality:.2f}" if answer.usable else f"Not usable: {answer.advice} ({answer.code})"
    report(answer, as_json, [line])
    if not answer.usable:
        raise Exit(ERROR)


def enrolment_line(answer: Enrolment) -> str:
    return f"Enrolled {answer.user_id} in {answer.gallery}, with {counted(answer.samples, 'sample')}"


def decision_line(answer: Identification | Verification | Comparison) -> str:
    verdict = "Match" if answer.match else "No match"
    if answer.match and isinstance(answer, Identification | Verification):
        verdict += f": {answer.user_id}"
    score = "" if answer.score is None else f"score {_figure(answer.score)}, "
    return f"{verdict} ({score}threshold {_figure(answer.threshold)})"


def _figure(score: float) -> str:
    """Rounded down, so that a miss never reads as reaching its threshold."""
    return f"{math.floor(score * 1000 + 1e-9) / 1000:.3f}"


def _images(files: list[Path], bands: list[str] | None) -> list[Image]:
    if not bands:
        return list(files)
    if len(files) % len(bands) or len(set(bands)) < len(bands):
        raise ThenarError("bad_usage", f"Give one file for each of the bands {', '.join(bands)}, in that order.")
    return [dict(zip(bands, files[start:], strict=False)) for start in range(0, len(files), len(bands))]


def _one_image(files: list[Path], bands: list[str] | None) -> Image:
    image, *more = _images(files, bands)
    if more:
        raise ThenarError("bad_usage", "Give one picture at a time.")
    return image


@contextmanager
def _in_the_users_terms(images: list[Image]) -> Iterator[None]:
    """The service speaks of an image's position and of `force=true`, where the user knows its name and `--force`."""
    try:
        yield
    except ServiceError as error:
        cause, stop, advice = error.detail.rpartition(". ")  # only the cause quotes the user's own text
        error.detail = cause + stop + re.sub(r"(\w+)=true", r"--\1", advice)
        if error.image is not None:
            image = images[error.image]
            names = image.values() if isinstance(image, dict) else [image]
            error.detail = f"{', '.join(map(str, names))}: {error.detail}"
        raise
