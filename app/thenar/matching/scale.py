"""The score scale: a stranger reaches the score `t` against one user with a chance of at most 10^(-10 t)."""

import math

import numpy as np

VERIFY_THRESHOLD = 0.5

# Evidence and the score that it earns. docs/scores.md gives the measurements, and where they end.
_CURVE = ((0.0, 0.0), (5.0, 0.02), (12.0, 0.5), (13.5, 0.6), (17.5, 0.8), (30.0, 0.93), (60.0, 1.0))
_TENFOLD = 1.5  # the evidence that makes a stranger ten times rarer


def to_score(evidence: float, samples: int) -> float:
    """The score for the best evidence among a user's samples, each of which gave a stranger one more chance."""
    return float(np.interp(evidence - _TENFOLD * math.log10(samples), *zip(*_CURVE, strict=True)))


def false_match_rate(score: float) -> float:
    """The most often that a stranger reaches this score against one user."""
    return 10 ** (-10 * score)


def identify_threshold(users: int) -> float:
    """The threshold at which a stranger matches any of the users at most once in 1,000 tries."""
    return max(VERIFY_THRESHOLD, 0.3 + math.log10(max(users, 1)) / 10)
