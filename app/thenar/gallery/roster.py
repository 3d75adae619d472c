"""A gallery's users as they are held in memory. A roster never changes, so searches need no lock."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from thenar.arrays import Codes, Doubles, Floats
from thenar.features.methods import HIDDEN_NODES
from thenar.gallery.screen import Screen
from thenar.store.templates import UserTemplates

EXACT_USERS = 32  # how many of the screen's best get exact outputs


class Member(NamedTuple):
    user_id: str
    vector: Floats  # the sum of the user's rows of H
    lines: Codes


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
            members.append(Member(user.user_id, user.hidden.sum(axis=0), user.lines))
            total += members[-1].vector

        return type(self)(members, columns, total, self.screen.updated([each.vector for each in members], touched))

    def products(self, queries: Floats) -> Floats:
        """Each query times each user's vector, [m, users]: exact for the best `EXACT_USERS`, and close for the rest."""
        if len(self.members) <= EXACT_USERS:
            return self._exact(queries, range(len(self.members)))
        products = self.screen.products(queries)
        relative = products - products.mean(axis=1, keepdims=True)
        best = np.argpartition(relative.max(axis=0), -EXACT_USERS)[-EXACT_USERS:]
        products[:, best] = self._exact(queries, best.tolist())
        return products

    def _exact(self, queries: Floats, columns: Iterable[int]) -> Floats:
        vectors = np.array([self.members[column].vector for column in columns], np.float32).reshape(-1, HIDDEN_NODES)
        return queries @ vectors.T
