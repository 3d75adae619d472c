"""The score scale: a stranger reaches the score `t` against one user with a chance of at most 10^(-10 t)."""

import math

import numpy as np

VERIFY_THRESHOLD = 0.5


def false_match_rate(score: float) -> float:
    """The most often that a stranger reaches this score against one user."""
    return 10 ** (-10 * score)


def identify_threshold(users: int) -> float:
    """The threshold at which a stranger matches any of the users at most once in 1,000 tries."""
    return max(VERIFY_THRESHOLD, 0.3 + math.log10(max(users, 1)) / 10)


def to_score(evidence: float, samples: int) -> float:
    return float(np.interp(evidence, [0, 6, 13, 15, 22, 60], [0, 0.05, 0.5, 0.6, 0.8, 1]))
