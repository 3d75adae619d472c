"""The limit on a key's misses. It bounds a stranger's chances, and does not shut members out.

On the score's scale a hundred times the tries cost 0.2. So past its limit a key goes on admitting those who clear a
threshold that is higher by that much, and all its further tries together are worth no more than the first ones.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from thenar.errors import ThenarError
from thenar.store import attempts
from thenar.store.attempts import MISS_WINDOW_SECONDS
from thenar.store.keys import Key
from thenar.store.store import Store, Transaction
from thenar.turns import Turns

FURTHER_TRIES = 100  # times the limit, after which the key answers nobody
RAISED_BY = 0.2

MISS_SECONDS = 1.0  # that a miss waits to be written
CLAIM_SECONDS = 10.0  # that a verification does


class Guessing:
    def __init__(self, store: Store, limit: int) -> None:
        self._store = store
        self._limit = limit
        self._writers = Turns(4)  # each holds a connection while it waits
        self._unwritten: defaultdict[str, list[float]] = defaultdict(list)  # monotonic times, by key
        self._lock = threading.Lock()

    @contextmanager
    def writing(self, seconds: float) -> Iterator[Transaction]:
        """A transaction in which to count an attempt."""
        with self._writers.taken(seconds), self._store.writing(seconds=seconds) as tx:
            yield tx

    def is_past_limit(self, tx: Transaction, key: Key) -> bool:
        """Refuses if the key has used up its further tries too."""
        if key.is_admin:
            return False
        misses = attempts.count_misses(tx, key) + len(self._unwritten_ages(key))
        if misses >= FURTHER_TRIES * self._limit:
            raise self._refusal(tx, key, FURTHER_TRIES * self._limit)
        return misses >= self._limit

    def count_miss(self, key: Key, *, past_limit: bool) -> None:
        """Refuses past the limit. While the database cannot be written, this process keeps the count."""
        if key.is_admin:
            return
        try:
            with self.writing(MISS_SECONDS) as tx:
                past_limit |= attempts.add_miss(tx, key) + len(self._unwritten_ages(key)) > self._limit
        except ThenarError:
            with self._lock:
                self._unwritten[key.id].append(time.monotonic())
        if past_limit:
            with self._store.glancing() as tx:
                raise self._refusal(tx, key, self._limit)

    def _unwritten_ages(self, key: Key) -> list[float]:
        now = time.monotonic()
        with self._lock:
            recent = [at for at in self._unwritten.pop(key.id, []) if now - at < MISS_WINDOW_SECONDS]
            if recent:
                self._unwritten[key.id] = recent
        return [now - at for at in recent]

    def _refusal(self, tx: Transaction, key: Key, limit: int) -> ThenarError:
        ages = sorted(attempts.ages_of_misses(tx, key, limit) + self._unwritten_ages(key))[:limit]
        reason = f"This key has shown {limit} unknown palms within a minute."
        return attempts.too_many(reason, MISS_WINDOW_SECONDS - max(ages, default=MISS_WINDOW_SECONDS))
