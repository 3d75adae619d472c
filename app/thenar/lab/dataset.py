"""A folder of palms, read by the service's own acquisition. Every file is either a sample or a counted skip."""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from thenar.errors import ThenarError, UnusableImageError
from thenar.features.methods import MAX_BANDS
from thenar.folders import read_folders
from thenar.imaging.acquisition import Capture, acquire
from thenar.imaging.palm import Palm
from thenar.lab.progress import Track, silently

# Files are recognised by content. The name only decides whether one that is no image is a failure or a stray.
IMAGE_NAME = re.compile(r"\.(avif|bmp|dng|gif|hei[cf]|jfif|jp2|jpe?g|jxl|p[bgnp]m|png|tiff?|webp)$", re.IGNORECASE)
MAX_READERS = 8
HOPELESS = 20  # so many images of the other capture, and no usable one, end the reading


@dataclass(frozen=True)
class Sample:
    owner: str  # the palm's folder
    name: str
    palm: Palm | None  # None where the capture was refused
    refusal: str | None = None  # the service's error code
    seconds: float = 0.0


class Skip(NamedTuple):
    path: str
    reason: str


@dataclass(frozen=True)
class Dataset:
    samples: list[Sample]  # by owner, then by name
    skipped: list[Skip]


class Entry(NamedTuple):
    """One capture on disk."""

    owner: str
    name: str
    files: list[Path | None]  # one for each band


def list_captures(
    folder: Path, bands: Sequence[str] = (), exclude: Sequence[str] = (), most_palms: int | None = None
) -> tuple[list[Entry], list[Skip]]:
    """The files of `folder/PALM/`, or those of `folder/BAND/PALM/` paired by name."""
    if len(set(bands)) < len(bands) or len(bands) > MAX_BANDS:
        raise ThenarError("bad_option", f"Name at most {MAX_BANDS} bands, each once.")
    roots = [folder / band for band in bands] or [folder]
    found: dict[str, dict[str, list[Path | None]]] = {}
    skipped = []
    for band, root in enumerate(roots):
        listing = read_folders(root)
        skipped += [Skip(_below(folder, file), "in no palm's folder") for file in listing.strays]
        for palm, files in listing.files.items():
            if not files:
                skipped.append(Skip(_below(folder, palm), "empty folder"))
            for file in files:
                found.setdefault(palm.name, {}).setdefault(_below(palm, file), [None] * len(roots))[band] = file
    owners = [name for name in sorted(found, key=_natural) if not any(fnmatchcase(name, rule) for rule in exclude)]
    chosen = [(owner, name) for owner in owners[:most_palms] for name in sorted(found[owner], key=_natural)]
    return [Entry(owner, name, found[owner][name]) for owner, name in chosen], skipped


def read_captures(
    entries: Sequence[Entry], capture: Capture, skipped: Sequence[Skip] = (), track: Track = silently
) -> Dataset:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_READERS)) as pool:
        samples = pool.map(lambda entry: _read(entry, capture), entries)
        try:
            shown = track(samples, description="Finding palms", total=len(entries))
            return _sifted(_unless_hopeless(shown, capture), skipped)
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C need not wait for the rest


def _unless_hopeless(samples: Iterable[Sample], capture: Capture) -> Iterator[Sample]:
    """A forgotten --capture should not take an hour to show."""
    usable = wrong = 0
    for sample in samples:
        usable += sample.palm is not None
        wrong += sample.refusal == "wrong_capture"
        if wrong >= HOPELESS and not usable:
            shown, other = ("palms that are already cropped", "roi") if capture == "hand" else ("whole hands", "hand")
            raise ThenarError("wrong_capture", f"The images show {shown}: pass --capture {other}.")
        yield sample


def _sifted(samples: Iterable[Sample], skipped: Sequence[Skip]) -> Dataset:
    """Set aside strays, and copies within a palm's folder: a picture that is compared with itself always matches."""
    dataset, seen = Dataset([], list(skipped)), set()
    for sample in samples:
        path = f"{sample.owner}/{sample.name}"
        content = (sample.owner, hashlib.sha256(sample.palm.crop.tobytes()).digest() if sample.palm else sample.name)
        if sample.refusal in ("unsupported_image", "missing_band") and not IMAGE_NAME.search(path):
            dataset.skipped.append(Skip(path, "not an image"))
        elif content in seen:
            dataset.skipped.append(Skip(path, "copy of another image"))
        else:
            seen.add(content)
            dataset.samples.append(sample)
    return dataset


def _read(entry: Entry, capture: Capture) -> Sample:
    start, files = time.thread_time(), [file for file in entry.files if file]
    if len(files) < len(entry.files):
        return Sample(entry.owner, entry.name, None, "missing_band")
    try:
        palm = acquire([file.read_bytes() for file in files], capture)
    except UnusableImageError as refusal:
        return Sample(entry.owner, entry.name, None, refusal.code)
    except OSError:
        return Sample(entry.owner, entry.name, None, "unreadable_file")
    return Sample(entry.owner, entry.name, palm, None, time.thread_time() - start)


def _below(folder: Path, path: Path) -> str:
    return path.relative_to(folder).as_posix()


def _natural(name: str) -> tuple[list[str | int], str]:
    """Sorts 2.jpg before 10.jpg."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))], name
