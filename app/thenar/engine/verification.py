"""The decision on one comparison, for the library and the service alike."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verification:
    score: float
    threshold: float

    @property
    def match(self) -> bool:
        return self.score >= self.threshold

    def __bool__(self) -> bool:
        """Or `if gallery.verify(...)` and `if thenar.compare(a, b)` would admit a stranger."""
        return self.match
