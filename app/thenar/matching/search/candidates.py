"""RELM proposes users, a coarse comparison sifts them, and the one-to-one comparison decides."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from thenar.common.arrays import Codes, Floats
from thenar.features.extraction import Probe
from thenar.matching.comparer import PROMISING, Comparer
from thenar.matching.scale import VERIFY_THRESHOLD, to_score

_FIRST_SHORTLIST = 4  # users; nearly every enrolled palm is among them
_SECOND_SHORTLIST = 12, 64  # users, at least and at most
_CROWD = 2000  # users, from whom on it takes more framings to lose no palm
_RIVALS = 4  # users, at most, who are compared besides the most promising
_CLOSE_RIVAL = 0.6  # share of the best coarse score that a rival must have


class Users(Protocol):
    """What a search asks of a gallery."""

    def __len__(self) -> int: ...

    def __contains__(self, user_id: object) -> bool: ...

    def candidates(self, hidden: Floats, k: int) -> dict[str, Codes]:
        """The k users whom RELM ranks best for any of these hidden vectors [m, HIDDEN_NODES], best first.

        Each comes with their line codes [samples, bands].
        """


class Candidate(NamedTuple):
    user_id: str
    score: float


def search(probe: Probe, users: Users, threshold: float, top_k: int = 1) -> list[Candidate]:
    """The best users at or above the threshold, best first."""
    return [found for found in compared(probe, users, threshold, top_k) if found.score >= threshold][:top_k]


def compared(probe: Probe, users: Users, threshold: float, top_k: int = 1, *, widely: bool = True) -> list[Candidate]:
    """Every user that a search scores, best first. The wider shortlist is tried only if too few have matched."""
    comparer = Comparer(probe.views)
    coarse: dict[str, float] = {}
    evidence: dict[str, float] = {}
    for shortlist, enough in islice(_shortlists(probe, users, threshold, top_k), None if widely else 2):
        if new := {user_id: lines for user_id, lines in shortlist.items() if user_id not in coarse}:
            coarse.update(zip(new, comparer.coarse_scores(list(new.values())), strict=True))
        waiting = {user_id: coarse[user_id] for user_id in shortlist if user_id not in evidence}
        for user_id in _most_promising(waiting, threshold, top_k):
            evidence[user_id] = comparer.evidence(shortlist[user_id])
        if sum(to_score(each) >= enough for each in evidence.values()) >= top_k:
            break
    ranked = sorted(evidence, key=lambda user_id: -evidence[user_id])  # good matches all have the score 1
    return [Candidate(user_id, to_score(evidence[user_id])) for user_id in ranked]


def _shortlists(probe: Probe, users: Users, threshold: float, top_k: int) -> Iterator[tuple[dict[str, Codes], float]]:
    """Ever wider, each with the score that ends the search. RELM's best is mostly right, and nobody outscores 1."""
    if not len(users):
        return
    hidden = probe.hidden[None]
    first = users.candidates(hidden, _FIRST_SHORTLIST)
    yield dict(islice(first.items(), 1)), 1
    yield first, threshold
    # A larger gallery has more strangers who outrank a poor picture's owner.
    size = max(int(np.clip(math.sqrt(len(users)), *_SECOND_SHORTLIST)), top_k)
    if len(users) > size:
        hidden = np.vstack([hidden, probe.reframed(finely=len(users) >= _CROWD)])
    yield users.candidates(hidden, size), threshold


def _most_promising(coarse: dict[str, float], threshold: float, top_k: int) -> list[str]:
    """Rivals are taken in RELM's order, since a dirty camera makes everyone promising."""
    close = max(PROMISING, _CLOSE_RIVAL * max(coarse.values(), default=0))
    rivals = [user_id for user_id in coarse if coarse[user_id] >= close][:_RIVALS]
    best = sorted(coarse, key=lambda user_id: -coarse[user_id])[:top_k]
    is_lenient = threshold < VERIFY_THRESHOLD  # so that even an unpromising pair may match
    return [user_id for user_id in dict.fromkeys(best + rivals) if is_lenient or coarse[user_id] >= PROMISING]
