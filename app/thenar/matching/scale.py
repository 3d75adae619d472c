"""The score scale: a stranger reaches the score `t` against one user with a chance of at most 10^(-10 t)."""

import math

import numpy as np

VERIFY_THRESHOLD = 0.5

# Both are checked by benchmarks/calibration.py, against the worst of all cameras and conditions, with a margin.
ONE_IN_A_THOUSAND = 10.7  # the evidence that earns the score 0.3
TENFOLD = 1.4  # the further evidence that makes a stranger ten times rarer, and earns 0.1 more

CONCLUSIVE = ONE_IN_A_THOUSAND + 7 * TENFOLD  # earns the score 1, which is the threshold of ten million users


def for_samples(evidence: float, samples: int) -> float:
    """What is left of the best evidence among a user's samples, each of which gave a stranger one more chance."""
    return evidence - TENFOLD * math.log10(samples)


def to_score(evidence: float) -> float:
    """The curve is straight from 0.1 to 1."""
    return float(np.interp(evidence, [0, ONE_IN_A_THOUSAND - 2 * TENFOLD, CONCLUSIVE], [0, 0.1, 1]))


def false_match_rate(score: float) -> float:
    """The most often that a stranger reaches this score against one user."""
    return 10 ** (-10 * score)


def identify_threshold(users: int) -> float:
    """The threshold at which a stranger matches any of the users at most once in 1,000 tries, up to ten million."""
    return min(max(VERIFY_THRESHOLD, 0.3 + math.log10(max(users, 1)) / 10), 1.0)
