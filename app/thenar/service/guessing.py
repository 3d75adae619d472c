"""The limit on a key's misses. It bounds a stranger's chances, and does not shut members out.

On the score's scale a hundred times the tries cost 0.2. So past its limit a key goes on admitting those who clear a
threshold that is higher by that much, and all its further tries together are worth no more than the first ones.
Where the scale ends before that, as in a very large gallery, the further tries are fewer.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from thenar.errors import ThenarError
from thenar.matching.scale import false_match_rate
from thenar.store import attempts
from thenar.store.attempts import MISS_WINDOW_SECONDS
from thenar.store.keys import Key
from thenar.store.store import Store, Transaction
from thenar.turns import Turns

RAISED_BY = 0.2

MISS_SECONDS = 1.0  # that a miss waits to be written
CLAIM_SECONDS = 10.0  # that a verification does


def raised(threshold: float) -> float:
    return max(min(threshold + RAISED_BY, 1.0), threshold)


def most_misses(limit: int, threshold: float) -> int:
    """After which a key answers nobody."""
    return round(limit * false_match_rate(threshold) / false_match_rate(raised(threshold)))


class Guessing:
    def __init__(self, store: Store, limit: int) -> None:
        self._store = store
        self.limit = limit
        self._writers = Turns(4)  # each holds a connection while it waits
        self._unwritten: defaultdict[str, list[float]] = defaultdict(list)  # monotonic times, by key
        self._lock = threading.Lock()

    @contextmanager
    def writing(self, seconds: float) -> Iterator[Transaction]:
        """A transaction in which to count an attempt."""
        with self._writers.taken(seconds), self._store.writing(seconds=seconds) as tx:
            yield tx

    def misses(self, tx: Transaction, key: Key) -> int:
        """Within the last minute. An admin's do not count."""
        return 0 if key.is_admin else attempts.count_misses(tx, key) + len(self._unwritten_ages(key))

    def threshold_after(self, key: Key, misses: int, usual: float) -> float:
        if misses >= most_misses(self.limit, usual):
            raise self._refusal(key, most_misses(self.limit, usual))
        return raised(usual) if misses >= self.limit else usual

    def count_miss(self, key: Key, earlier: int) -> None:
        """Refuses past the limit. While the database cannot be written, this process keeps the count."""
        if key.is_admin:
            return
        try:
            with self.writing(MISS_SECONDS) as tx:
                earlier = max(earlier, attempts.add_miss(tx, key) - 1 + len(self._unwritten_ages(key)))
        except ThenarError:
            with self._lock:
                self._unwritten[key.id].append(time.monotonic())
        if earlier >= self.limit:
            raise self._refusal(key, self.limit)

    def _unwritten_ages(self, key: Key) -> list[float]:
        now = time.monotonic()
        with self._lock:
            recent = [at for at in self._unwritten.pop(key.id, []) if now - at < MISS_WINDOW_SECONDS]
            if recent:
                self._unwritten[key.id] = recent
        return [now - at for at in recent]

    def _refusal(self, key: Key, limit: int) -> ThenarError:
        with self._store.glancing() as tx:
            ages = sorted(attempts.ages_of_misses(tx, key, limit) + self._unwritten_ages(key))[:limit]
        reason = f"This key has shown {limit} unknown palms within a minute."
        return attempts.too_many(reason, MISS_WINDOW_SECONDS - max(ages, default=MISS_WINDOW_SECONDS))
