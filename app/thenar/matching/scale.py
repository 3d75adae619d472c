"""The score scale: a stranger reaches the score `t` against one user with a chance of at most 10^(-10 t)."""

import math

import numpy as np

VERIFY_THRESHOLD = 0.5

# Both are fitted by benchmarks/calibration.py, to the worst of all cameras and conditions, with a margin.
ONE_IN_A_THOUSAND = 10.7  # the evidence that earns the score 0.3
TENFOLD = 1.4  # the further evidence that makes a stranger ten times rarer, and earns 0.1 more

_MOST_EVIDENCE = 60.0  # a sharp crop against itself


def to_score(evidence: float, samples: int, one_in_a_thousand: float = ONE_IN_A_THOUSAND) -> float:
    """The score for the best evidence among a user's samples, each of which gave a stranger one more chance.

    The curve is straight from 0.1 to 0.8. Beyond, it flattens, so that good matches still differ from better ones.
    """
    knots = [0, one_in_a_thousand - 2 * TENFOLD, one_in_a_thousand + 5 * TENFOLD, _MOST_EVIDENCE / 2, _MOST_EVIDENCE]
    return float(np.interp(evidence - TENFOLD * math.log10(samples), knots, [0, 0.1, 0.8, 0.95, 1]))


def false_match_rate(score: float) -> float:
    """The most often that a stranger reaches this score against one user."""
    return 10 ** (-10 * score)


def identify_threshold(users: int) -> float:
    """The threshold at which a stranger matches any of the users at most once in 1,000 tries."""
    return max(VERIFY_THRESHOLD, 0.3 + math.log10(max(users, 1)) / 10)
