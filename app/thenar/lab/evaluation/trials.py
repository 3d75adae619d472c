"""What trials yield, and how their pairs are chosen."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

# A probe, the first enrolled image of the palm that it was scored against, and the score.
PAIR = np.dtype([("probe", np.int32), ("reference", np.int32), ("score", np.float64)])


@dataclass
class Outcomes:
    """Of all repeats, for probes that were acquired and whose palm was enrolled."""

    ranks: list[int] = field(default_factory=list)
    genuine: list[np.ndarray] = field(default_factory=list)  # of PAIR, as are the next two
    impostor: list[np.ndarray] = field(default_factory=list)  # a random sample, fit for rates
    rivals: list[np.ndarray] = field(default_factory=list)  # the other palms that came closest, unfit for rates
    recognised: list[bool] = field(default_factory=list)  # first, and at or above the default threshold
    mistaken: list[bool] = field(default_factory=list)  # another palm was
    admitted: list[bool] = field(default_factory=list)  # for each stranger's search
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    runs: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    @contextmanager
    def timing(self, stage: str, runs: int = 1) -> Iterator[None]:
        """By this thread's processor time, which other programs and threads disturb least."""
        start = time.thread_time()
        yield
        self.seconds[stage] += time.thread_time() - start
        self.runs[stage] += runs


def impostor_sample(truth: np.ndarray, users: int, most: int, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of up to `most` different pairs of a probe and a user other than its own."""
    pairs = len(truth) * (users - 1)
    rows, columns = np.divmod(random.choice(pairs, min(most, pairs), replace=False, shuffle=False), users - 1)
    return rows, columns + (columns >= truth[rows])


def flat(groups: Sequence[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """All members, and the number of each one's group."""
    members = np.array([member for group in groups for member in group], np.intp)
    return members, np.repeat(np.arange(len(groups)), [len(group) for group in groups])
