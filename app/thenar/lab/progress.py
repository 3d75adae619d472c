"""How long jobs tell of their progress."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    def __call__(self, steps: Iterable[T], /, *, description: str, total: float) -> Iterable[T]:
        """Pass the steps through, showing how many are done. `rich.progress.Progress.track` is one."""


def silently(steps: Iterable[T], /, *, description: str, total: float) -> Iterable[T]:
    return steps
