"""RELM proposes users, and the one-to-one comparison decides."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from thenar.arrays import Codes, Floats
from thenar.features.extraction import Probe
from thenar.matching.comparison import PROMISING, Comparer
from thenar.matching.scale import to_score

_FIRST_SHORTLIST = 4  # users; nearly every enrolled palm is among them
_SECOND_SHORTLIST = 64
_RIVALS = 4  # users, at most, who are compared besides the most promising
_CLOSE_RIVAL = 0.6  # share of the best promise that a rival must have


class Searchable(Protocol):
    def outputs(self, hidden: Floats) -> Floats:
        """RELM's outputs [m, users] for hidden vectors [m, HIDDEN_NODES]."""

    def lines(self, user: int) -> Codes:
        """The line codes [samples, bands] of the user in that column of the outputs."""


class Candidate(NamedTuple):
    user: int
    score: float


class Scorer:
    """Scores one probe against any number of users, each given as line codes [samples, bands]."""

    def __init__(self, probe: Probe) -> None:
        self._bands = [Comparer(band) for band in probe.lines]

    def promise(self, users: list[Codes]) -> Floats:
        """A quick, rough measure [users] of who deserves a score."""
        maps = np.concatenate([lines["map"] for lines in users])
        promise = np.mean([comparer.promise(maps[:, band]) for band, comparer in enumerate(self._bands)], axis=0)
        return np.maximum.reduceat(promise, np.cumsum([0, *map(len, users[:-1])]))

    def evidence(self, lines: Codes) -> float:
        # The bands show the same lines, so their evidence must not be added up as if it were independent.
        return float(np.mean([comparer.evidence(lines[:, band]) for band, comparer in enumerate(self._bands)]))

    def score(self, lines: Codes) -> float:
        return to_score(self.evidence(lines), samples=len(lines))


def score(probe: Probe, lines: Codes) -> float:
    """Score a probe against one user's samples."""
    return Scorer(probe).score(lines)


def search(probe: Probe, gallery: Searchable, threshold: float, top_k: int = 1) -> list[Candidate]:
    """The best users at or above the threshold, best first."""
    return [found for found in compared(probe, gallery, threshold, top_k) if found.score >= threshold][:top_k]


def compared(probe: Probe, gallery: Searchable, threshold: float, top_k: int = 1) -> list[Candidate]:
    """Every user that a search scores, best first. The wider shortlist is tried only if too few have matched."""
    scorer = Scorer(probe)
    scores: dict[int, float] = {}
    for shortlist in _shortlists(probe, gallery, top_k):
        waiting = [user for user in shortlist if user not in scores]
        for user in _most_promising(scorer, gallery, waiting, top_k):
            scores[user] = scorer.score(gallery.lines(user))
        if sum(score >= threshold for score in scores.values()) >= top_k:
            break
    return sorted((Candidate(*item) for item in scores.items()), key=lambda found: -found.score)


def _shortlists(probe: Probe, gallery: Searchable, top_k: int) -> Iterator[list[int]]:
    outputs = gallery.outputs(probe.template.hidden[None])
    yield _best(outputs[0], _FIRST_SHORTLIST)
    size = max(_SECOND_SHORTLIST, top_k)
    if outputs.size > size:
        outputs = np.vstack([outputs, gallery.outputs(probe.reframed)])
        outputs -= outputs.mean(axis=1, keepdims=True)
    yield _best(outputs.max(axis=0, initial=-np.inf), size)


def _best(outputs: Floats, count: int) -> list[int]:
    chosen = np.argpartition(-outputs, count)[:count] if len(outputs) > count else np.arange(len(outputs))
    return chosen[np.argsort(-outputs[chosen])].tolist()


def _most_promising(scorer: Scorer, gallery: Searchable, users: list[int], top_k: int) -> list[int]:
    """Rivals are taken in RELM's order, since a dirty camera makes everyone promising."""
    if not users:
        return []
    promise = scorer.promise([gallery.lines(user) for user in users])
    rivals = np.flatnonzero(promise >= max(PROMISING, _CLOSE_RIVAL * promise.max()))[:_RIVALS]
    return [users[index] for index in np.union1d(np.argsort(-promise)[:top_k], rivals)]
