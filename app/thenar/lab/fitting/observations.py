"""All that the fit needs from one set's people."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from thenar.features.line_code import WIDE
from thenar.imaging.quality import SIGNS, signs_of
from thenar.lab.drawing import patterns
from thenar.lab.fitting import trials
from thenar.lab.fitting.people import Kind, Person, drawn_people, people_in
from thenar.matching.comparison import Findings
from thenar.matching.measures import Measures

# The fit never sees these, so that it can be judged on them.
LEFT_OUT = [patterns.blinds, patterns.stamp, patterns.vines]
FITTED = [family for family in patterns.FAMILIES if family not in LEFT_OUT]

PAIR = np.dtype([("is_wide", np.bool_), ("measures", np.float64, len(Measures._fields))])  # `agreement` is first


@dataclass(frozen=True)
class Source:
    folder: Path
    kind: Kind

    @property
    def effort(self) -> int:
        """How many patterns are tried on it. Films are what a door sees, and ready crops show the least skin."""
        return {"takes": 12000, "roi": 3000, "hand": 2000, "drawn": 800}[self.kind]

    @property
    def weight(self) -> int:
        """Of its pictures. Only films have poor ones that are not made."""
        return 3 if self.kind == "takes" else 1

    @property
    def owners_weight(self) -> int:
        """Films have the fewest people, and the hardest to recognise."""
        return 12 if self.kind == "takes" else 2


@dataclass(frozen=True)
class Observations:
    owners: list[Findings] = field(default_factory=list)
    owners_under_patterns: list[Findings] = field(default_factory=list)
    strangers: list[Findings] = field(default_factory=list)
    other_hands: list[Findings] = field(default_factory=list)
    strangers_under_patterns: list[Findings] = field(default_factory=list)
    pictures: list[tuple[float, ...]] = field(default_factory=list)  # the signs of quality, then the agreement


def observe(source: Source) -> dict[str, np.ndarray]:
    """The fields of `Observations` as arrays, which are small enough to pass between processes."""
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        people = drawn_people() if source.kind == "drawn" else people_in(source.folder, source.kind, "fitted")
        seen = observations_of(people, source.effort)
    pairs = {name: np.array(list(map(_pair, found)), PAIR) for name, found in vars(seen).items() if name != "pictures"}
    pairs["owners"] = np.tile(pairs["owners"], source.owners_weight)
    return pairs | {"pictures": np.reshape(seen.pictures * source.weight, (-1, len(SIGNS) + 1))}


def observations_of(people: list[Person], effort: int) -> Observations:
    seen, dice = Observations(), np.random.default_rng(len(people))
    returning = [person for person in people if person.probes]
    for person in people:
        seen.owners.extend(trials.owner(person, dice))
    for person in returning:
        for palm, agreement in trials.forecasts(person, FITTED[dice.integers(len(FITTED))], dice):
            shortfalls, texture = signs_of(palm.crop[0], palm.creases[0], palm.side)
            seen.pictures.append((*shortfalls, *texture, agreement))
    seen.other_hands.extend(trials.other_hands(people))
    for number in range(effort if len(people) > 1 else 0):
        family = FITTED[dice.integers(len(FITTED))]
        pairs = trials.strangers(people, 3, family, dice, is_faded=number % 19 == 18)
        seen.strangers_under_patterns.extend(map(next, pairs))
        if number % 80 == 79:  # grime that buries the skin looks most like a hand that has not moved
            pairs = trials.strangers(people, 3, patterns.grime, dice, is_faded=True)
            seen.strangers_under_patterns.extend(map(next, pairs))
        if number % 60 == 0:
            seen.strangers.extend(map(next, trials.strangers(people, 20, None, dice)))
        if number % 6 == 0 and returning:
            seen.owners_under_patterns.extend(
                trials.owner_under(returning[dice.integers(len(returning))], family, dice)
            )
    return seen


def _pair(findings: Findings) -> tuple[bool, tuple[float, ...]]:
    return findings.view == WIDE, findings.measures or (findings.agreement, *[0] * (len(Measures._fields) - 1))
