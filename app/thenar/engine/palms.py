"""A person's palms: which samples show the same one, and which of the user's palms a new sample belongs to."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from thenar.common.arrays import Codes
from thenar.features.extraction import Probe
from thenar.imaging.palm import Hand, Palm
from thenar.matching.comparer import Comparer
from thenar.matching.grouping import matching_groups


@dataclass(frozen=True, eq=False)
class Sample(Probe):
    """A palm that is to be enrolled, with its features."""

    image: int  # the position of its picture or burst in the enrolment

    @classmethod
    def of(cls, probe: Probe, image: int) -> Self:
        return cls(probe.hidden, probe.views, probe.palm, probe.method, image)


@dataclass(frozen=True)
class EnrolledPalm:
    id: str
    hand: Hand | None
    samples: int


@dataclass(frozen=True)
class KnownPalm:
    """One of a user's palms, ready to be compared."""

    id: str
    hand: Hand | None
    lines: Codes  # [samples, bands]


@dataclass(frozen=True)
class Placement:
    """Samples, and the palm that they are stored under: by default a new one."""

    samples: Sequence[Probe]
    palm_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def hand(self) -> Hand | None:
        return hand_of(sample.palm for sample in self.samples)


def hand_of(palms: Iterable[Palm]) -> Hand | None:
    """The side that most of these pictures of one palm show, if any tells."""
    sides = Counter(palm.hand for palm in palms if palm.hand)
    return sides.most_common(1)[0][0] if sides else None


def by_palm(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Group the samples that match each other or come from one burst."""
    groups = matching_groups([sample.lines for sample in samples], [sample.image for sample in samples])
    return [[samples[position] for position in group] for group in groups]


def nearest(samples: Sequence[Sample], known: Sequence[KnownPalm]) -> tuple[float, KnownPalm]:
    """The known palm that these samples of one palm match best, with the score."""
    comparers = [Comparer(sample.views) for sample in samples]
    scored = [(max(comparer.score(palm.lines) for comparer in comparers), palm) for palm in known]
    return max(scored, key=lambda pair: pair[0])


def lines_of(known: Sequence[KnownPalm]) -> Codes:
    return np.concatenate([palm.lines for palm in known])
