"""A gallery's users as they are held in memory. A roster never changes, so searches need no lock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thenar.arrays import Codes, Doubles, Floats
from thenar.features.methods import HIDDEN_NODES
from thenar.matching.relm import GRID
from thenar.service.screen import Screen
from thenar.store.templates import UserTemplates

EXACT_USERS = 32  # how many of the screen's best get exact outputs


class Member(NamedTuple):
    """A user's vector is the sum of their rows of H. Less a half for each row, it mostly fits 16 bits exactly."""

    user_id: str
    steps: NDArray[np.signedinteger]
    lines: Codes

    @classmethod
    def of(cls, user: UserTemplates) -> Self:
        steps = (user.hidden - 0.5).sum(axis=0) * GRID
        return cls(user.user_id, steps.astype(np.int16 if np.abs(steps).max() < 2**15 else np.int32), user.lines)

    @property
    def vector(self) -> Floats:
        return _vectors([self])[0]


@dataclass(frozen=True)
class Roster:
    members: list[Member] = field(default_factory=list)
    columns: dict[str, int] = field(default_factory=dict)  # each user's position in `members`
    total: Doubles = field(default_factory=lambda: np.zeros(HIDDEN_NODES))  # the sum of all rows of H
    screen: Screen = field(default_factory=Screen)

    def updated(self, *, gone: Iterable[str] = (), changed: Iterable[UserTemplates] = ()) -> Self:
        members, columns, total = self.members.copy(), self.columns.copy(), self.total.copy()
        touched: set[int] = set()

        def remove(user_id: str) -> None:
            column, last = columns[user_id], members[-1]
            np.subtract(total, members[column].vector, out=total)
            members[column], columns[last.user_id] = last, column
            del members[-1], columns[user_id]
            touched.update((column, len(members)))

        for user_id in gone:
            remove(user_id)
        for user in changed:
            if user.user_id in columns:
                remove(user.user_id)
            touched.add(len(members))
            columns[user.user_id] = len(members)
            members.append(Member.of(user))
            total += user.hidden.sum(axis=0)
        screen = self.screen.updated(len(members), touched, lambda part: _vectors(members[part]))
        return type(self)(members, columns, total, screen)

    def products(self, queries: Floats) -> Floats:
        """Each query times each user's vector, [m, users]: exact for the best `EXACT_USERS`, and close for the rest."""
        if len(self.members) <= EXACT_USERS:
            return queries @ _vectors(self.members).T
        products = self.screen.products(queries)
        relative = products - products.mean(axis=1, keepdims=True)
        best = np.argpartition(relative.max(axis=0), -EXACT_USERS)[-EXACT_USERS:]
        products[:, best] = queries @ _vectors([self.members[column] for column in best]).T
        return products


def _vectors(members: Sequence[Member]) -> Floats:
    vectors = np.array([member.steps for member in members], np.float32).reshape(-1, HIDDEN_NODES)
    vectors /= GRID
    vectors += np.array([len(member.lines) / 2 for member in members], np.float32)[:, None]
    return vectors
