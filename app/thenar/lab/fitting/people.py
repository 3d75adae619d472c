"""Real palms for fitting and for judging the fit: each set's people, in two halves."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from thenar.engine.reading import read, samples_in, showing_of
from thenar.errors import UnusableImageError
from thenar.imaging.acquisition import Capture
from thenar.imaging.palm import Palm
from thenar.lab.drawing.hand import draw_hand
from thenar.lab.drawing.palm import draw_palm

Kind = Literal["hand", "roi", "takes", "drawn"]  # takes are consecutive frames of whole hands
Half = Literal["fitted", "unseen"]
Item = TypeVar("Item")

_MOST_PALMS = 250  # of one half of a set
_BURST, _STILLS = 16, 20


@dataclass(frozen=True)
class Person:
    """One palm, as it is enrolled and as it returns. One of which there is a single picture never returns."""

    name: str
    samples: list[Palm]
    probes: list[Palm]
    visits: int = 1  # over which the probes are spread, in order


def half_of(folders: Sequence[Item], half: Half) -> list[Item]:
    """Two folders at a time, since sets keep a person's two hands side by side."""
    return [folder for at, folder in enumerate(folders) if (at // 2 % 2 == 0) == (half == "fitted")]


def people_in(folder: Path, kind: Kind, half: Half) -> list[Person]:
    """From `folder/PALM/VISIT_NN.EXT`."""
    palms = [sorted(palm.iterdir()) for palm in half_of(sorted(folder.iterdir()), half)[:_MOST_PALMS]]
    people = (
        _filmed(files) if kind == "takes" else _photographed(files, "roi" if kind == "roi" else "hand")
        for files in palms
    )
    return [person for person in people if person.samples]


def drawn_people() -> list[Person]:
    """They are cleaner than any real palm, and the tests and the demo rely on them."""
    crops = [[read(draw_palm(identity, shot), "roi") for shot in range(4)] for identity in range(1000, 1030)]
    hands = [[read(draw_hand(identity, shot)) for shot in range(4)] for identity in range(1000, 1010)]
    return [Person("", palms[:2], palms[2:]) for palms in (*crops, *hands)]


def _photographed(files: list[Path], capture: Capture) -> Person:
    """Up to three enrol, and two of the rest return."""
    enrolled = 3 if len(files) > 4 else 2
    samples, rest = files[:enrolled], files[enrolled:]
    returns = sorted({rest[-1], rest[len(rest) * 2 // 5]}) if rest else []
    return Person(files[0].parent.name, list(_read(samples, capture)), list(_read(returns, capture)))


def _filmed(files: list[Path]) -> Person:
    """The first third of the first take enrols. The later takes return, or else the last half of that one."""
    first, *later = (list(take) for _, take in groupby(files, key=lambda file: file.name.partition("_")[0]))
    samples, probes = [], list[Palm]()
    with suppress(UnusableImageError):
        samples = samples_in(showing_of(first[: len(first) // 3]), "hand")
    for take in later or [first[len(first) // 2 :]]:
        stills = [take[at] for at in np.linspace(0, len(take) - 1, _STILLS).astype(int)]
        bursts = [take[start : start + _BURST] for start in range(0, len(take) - _BURST // 2, _BURST)]
        probes += _read([*stills, *bursts], "hand")
    return Person(files[0].parent.name, samples, probes, len(later) or 1)


def _read(images: Sequence[Path | list[Path]], capture: Capture) -> Iterator[Palm]:
    for image in images:
        with suppress(UnusableImageError):
            yield read(image, capture)
