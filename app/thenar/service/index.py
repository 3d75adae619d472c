"""One gallery in memory at one revision, ready to be searched."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thenar.arrays import Codes, Floats
from thenar.matching.relm import Inverse
from thenar.matching.shortlist import best_columns
from thenar.service.roster import Roster
from thenar.store import templates, users, weights
from thenar.store.galleries import Gallery
from thenar.store.store import Transaction


@dataclass(frozen=True)
class Index:
    gallery: Gallery
    roster: Roster
    inverse: Inverse
    solved_revision: int  # the gallery's, when `inverse` was last solved afresh

    @classmethod
    def load(cls, tx: Transaction, gallery: Gallery) -> Self:
        roster = Roster().updated(changed=templates.of_everyone(tx, gallery))
        return cls(gallery, roster, weights.solve(tx, gallery), gallery.solved_revision)

    def caught_up(self, tx: Transaction, gallery: Gallery) -> Self:
        """Take in later changes. A deleted user is gone at once, but stays in the inverse until `resolved`."""
        since = self.gallery.revision
        if gallery.revision <= since:
            return self
        gone = self.roster.columns.keys() - users.ids(tx, gallery) if gallery.solved_revision > since else ()
        roster = self.roster.updated(gone=gone, changed=templates.of_users_changed(tx, gallery, since=since))
        return replace(self, gallery=gallery, roster=roster, inverse=_with_rows(self.inverse, tx, gallery, since))

    @property
    def needs_solving(self) -> bool:
        return self.solved_revision < self.gallery.solved_revision

    def resolved(self, tx: Transaction, inverse: Inverse, solved_for: Gallery) -> Self:
        """Take an inverse that was solved afresh for the gallery as it stood a moment ago."""
        inverse = _with_rows(inverse, tx, self.gallery, solved_for.revision)
        return replace(self, inverse=inverse, solved_revision=solved_for.solved_revision)

    def __len__(self) -> int:
        return len(self.roster.members)

    def __contains__(self, user_id: object) -> bool:
        return user_id in self.roster.columns

    def outputs(self, hidden: Floats) -> Floats:
        """RELM's outputs, as `Relm.outputs` gives them."""
        solved = self.inverse.times(hidden)
        common = solved @ self.roster.total
        return 2 * self.roster.products(solved.astype(np.float32)) - common.astype(np.float32)[:, None]

    def shortlist(self, hidden: Floats, k: int) -> list[str]:
        return [self.roster.members[column].user_id for column in best_columns(self.outputs(hidden), k)]

    def lines(self, user_id: str) -> Codes:
        return self.roster.members[self.roster.columns[user_id]].lines


def _with_rows(inverse: Inverse, tx: Transaction, gallery: Gallery, since: int) -> Inverse:
    for rows in templates.hidden_rows(tx, gallery, since=since):
        inverse = inverse.with_rows(rows)
    return inverse
