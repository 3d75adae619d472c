"""RELM proposes users, and the one-to-one comparison decides."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thenar.arrays import Codes, Floats
from thenar.features.extraction import Probe


class Searchable(Protocol):
    def outputs(self, hidden: Floats) -> Floats:
        """RELM's outputs [m, users] for hidden vectors [m, HIDDEN_NODES]."""

    def lines(self, user: int) -> Codes:
        """The line codes [samples, bands, *LINE_SHAPE] of the user in that column of the outputs."""


class Candidate(NamedTuple):
    user: int
    score: float


def score(probe: Probe, lines: Codes) -> float:
    """Score a probe against one user's samples."""
    padded = np.pad(probe.lines["map"].astype(np.float32), ((0, 0), (0, 0), (4, 4), (4, 4)))
    shifted = sliding_window_view(padded, (30 // 3, 30 // 3), axis=(2, 3))
    samples = lines["map"].astype(np.float32)
    total = np.zeros((len(lines), 7, 7), np.float32)
    for y in (1, 11, 21):
        for x in (1, 11, 21):
            block = samples[..., y : y + 10, x : x + 10].reshape(len(lines), -1)
            windows = shifted[:, :, y : y + 9, x : x + 9].transpose(2, 3, 0, 1, 4, 5).reshape(81, -1)
            fit = (block @ windows.T).reshape(-1, 9, 9) / (900 * block.shape[1] * 9)
            total += sliding_window_view(fit, (3, 3), axis=(1, 2)).max(axis=(3, 4))
    return float(np.clip((total.max() - 0.1) * 2.4, 0, 1))


def search(probe: Probe, gallery: Searchable, threshold: float, top_k: int = 1) -> list[Candidate]:
    """The best users at or above the threshold, best first."""
    shortlist = np.argsort(-gallery.outputs(probe.template.hidden[None])[0])[:8]
    scored = [Candidate(int(user), score(probe, gallery.lines(int(user)))) for user in shortlist]
    return sorted((found for found in scored if found.score >= threshold), key=lambda found: -found.score)[:top_k]
