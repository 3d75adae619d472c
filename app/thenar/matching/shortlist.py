"""The users whom RELM ranks first."""

import numpy as np

from thenar.arrays import Floats
from thenar.features.methods import HIDDEN_NODES
from thenar.matching import relm


class Shortlist:
    """RELM over users who come and go."""

    def __init__(self, regularisation: float) -> None:
        self._regularisation = regularisation
        self._rows: dict[str, Floats] = {}
        self._model: relm.Relm | None = None  # solved when it is first asked after a removal

    def add(self, user_id: str, hidden: Floats) -> None:
        """Give a user, new or not, these rows of H [samples, nodes]."""
        is_new = user_id not in self._rows
        self._rows[user_id] = hidden if is_new else np.vstack([self._rows[user_id], hidden])
        if model := self._model:
            added = hidden.sum(axis=0, dtype=np.float64)
            sums = np.vstack([model.sums, np.zeros((int(is_new), HIDDEN_NODES))])
            sums[list(self._rows).index(user_id)] += added
            self._model = relm.Relm(model.inverse.with_rows(hidden), sums, model.total + added)

    def remove(self, user_id: str) -> None:
        del self._rows[user_id]
        self._model = None

    def best(self, hidden: Floats, k: int) -> list[str]:
        """The best k users for any of these hidden vectors [m, nodes], best first."""
        if not self._rows:
            return []
        if self._model is None:
            owners = np.repeat(np.arange(len(self._rows)), [len(rows) for rows in self._rows.values()])
            self._model = relm.fit(np.vstack(list(self._rows.values())), owners, self._regularisation)
        user_ids = list(self._rows)
        return [user_ids[column] for column in best_columns(self._model.outputs(hidden), k)]


def best_columns(outputs: Floats, k: int) -> list[int]:
    """Of outputs [m, users], the users who stand highest above the mean of any one row."""
    standing = (outputs - outputs.mean(axis=1, keepdims=True)).max(axis=0)
    chosen = np.argpartition(-standing, k)[:k] if len(standing) > k else np.arange(len(standing))
    return chosen[np.argsort(-standing[chosen])].tolist()
