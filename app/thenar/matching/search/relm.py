"""The regularised extreme learning machine of Gumaei et al. 2018, equation 13: beta = (H'H + lambda I)^-1 H'T.

H has a row for each sample and a column for each hidden node. T has a column for each user: +1 on that user's samples
and -1 on the others. A user's column of H'T is thus twice the sum of their rows less the sum of all rows, and beta
factors into one inverse and one vector a user. It is never multiplied out, so that a change is a small, exact update.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.blas import dsymv

from thenar.common.arrays import Doubles, Floats

FOLD_SHARE = 1 / 14  # corrections are folded into the square matrix once they add a seventh to a product's cost
GRID = np.float32(2**16)
BLOCK = 2048  # rows that are held in double precision at once

Steps = NDArray[np.uint16]  # rows of H times `GRID`


def on_grid(hidden: Floats) -> Floats:
    """Round a sigmoid's outputs to 16 bits, so that each product of two is a whole number of 2^-32.

    Rows can then be added and taken away for ever: no rounding builds up, and a row taken away leaves no trace.
    """
    return np.asarray(np.round(hidden * GRID).clip(max=GRID - 1) / GRID, np.float32)


def gram(hidden: Floats) -> Doubles:
    """H'H, [nodes, nodes]."""
    rows = hidden[:BLOCK].astype(np.float64)
    product = rows.T @ rows
    for start in range(BLOCK, len(hidden), BLOCK):
        product += gram(hidden[start : start + BLOCK])
    return product


@dataclass(frozen=True)
class Inverse:
    """(H'H + lambda I)^-1, held as `base` - C'C with a row of C for each sample that `base` does not cover.

    With few samples `base` is the number 1 / lambda, which stands for that multiple of I, and no square matrix exists.
    """

    base: Doubles | float
    corrections: Doubles  # [samples, nodes]

    @classmethod
    def of_gram(cls, product: Doubles, regularisation: float) -> Self:
        """Solve afresh from H'H, of which only the lower triangle is read."""
        ridge = product.copy()
        ridge[np.diag_indices_from(ridge)] += regularisation
        root = inverse_root(ridge)
        return cls(root.T @ root, np.empty((0, len(root))))

    @classmethod
    def of_rows(cls, hidden: Floats, regularisation: float) -> Self:
        """Solve afresh from H, in whichever form is smaller."""
        samples, nodes = hidden.shape
        if 2 * samples > nodes:
            return cls.of_gram(gram(hidden), regularisation)
        return cls(1 / regularisation, np.empty((0, nodes))).with_rows(hidden)

    def with_rows(self, hidden: Floats) -> Self:
        """The inverse once H has gained these rows, by Woodbury's identity."""
        if not len(hidden):
            return self
        solved = self.times(hidden)
        added = inverse_root(np.eye(len(hidden)) + solved @ hidden.T) @ solved
        return type(self)(self.base, np.vstack([self.corrections, added]))._folded_if_due()

    def without_rows(self, hidden: Floats) -> Self:
        """The inverse once H has lost these rows. The corrections, which would still tell of them, are folded in."""
        solved = self.times(hidden)
        regained = inverse_root(np.eye(len(hidden)) - solved @ hidden.T) @ solved
        return self._folded(np.vstack([regained, self.corrections]), np.vstack([regained, -self.corrections]))

    def times(self, hidden: Floats) -> Doubles:
        """[m, nodes] -> [m, nodes]."""
        rows = hidden.astype(np.float64)
        if 0 < len(rows) <= 8 and isinstance(self.base, np.ndarray):  # reading the matrix is the cost: this reads half
            whole = np.array([dsymv(1.0, self.base.T, row) for row in rows])
        else:
            whole = np.dot(rows, self.base)
        return whole - (rows @ self.corrections.T) @ self.corrections

    def _folded_if_due(self) -> Self:
        samples, nodes = self.corrections.shape
        is_square = isinstance(self.base, np.ndarray)
        if samples <= nodes * (FOLD_SHARE if is_square else 1 / 2):
            return self
        return self._folded(self.corrections, -self.corrections)

    def _folded(self, left: Doubles, right: Doubles) -> Self:
        """`base` + left' right, with no corrections."""
        base = left.T @ right
        if isinstance(self.base, np.ndarray):
            base += self.base
        else:
            base[np.diag_indices_from(base)] += self.base
        return type(self)(base, np.empty((0, len(base))))


@dataclass(frozen=True)
class Weights:
    """The factors of beta that all users share. With a user's own sum of rows they give that user's column."""

    inverse: Inverse
    total: Doubles  # the sum of all rows, [nodes]

    @classmethod
    def of_rows(cls, hidden: Floats, regularisation: float) -> Self:
        return cls(Inverse.of_rows(hidden, regularisation), hidden.sum(axis=0, dtype=np.float64))

    def with_rows(self, hidden: Floats) -> Self:
        return type(self)(self.inverse.with_rows(hidden), self.total + hidden.sum(axis=0, dtype=np.float64))

    def without_rows(self, hidden: Floats) -> Self:
        return type(self)(self.inverse.without_rows(hidden), self.total - hidden.sum(axis=0, dtype=np.float64))

    def outputs(self, solved: Doubles, sums: Floats | Doubles) -> Floats:
        """h beta [m, users], from each h times the inverse [m, nodes] and each user's sum of rows [users, nodes]."""
        return (2 * solved @ sums.T - (solved @ self.total)[:, None]).astype(np.float32)


@dataclass(frozen=True)
class Relm:
    """Equation 13's weights in factored form, for a fixed set of users."""

    weights: Weights
    sums: Doubles  # the sum of each user's rows, [users, nodes]

    def outputs(self, hidden: Floats) -> Floats:
        """h beta for each row h: [m, nodes] -> [m, users]."""
        return self.weights.outputs(self.weights.inverse.times(hidden), self.sums)


def fit(hidden: Floats, users: ArrayLike, regularisation: float) -> Relm:
    """Solve from scratch. `users` gives each row's column of the outputs, from 0."""
    columns = np.asarray(users, np.intp)
    sums = np.zeros((columns.max(initial=-1) + 1, hidden.shape[1]))
    for column, row in zip(columns, hidden, strict=True):
        sums[column] += row
    return Relm(Weights.of_rows(hidden, regularisation), sums)


def inverse_root(matrix: Doubles) -> Doubles:
    """R, such that R'R is the inverse of this positive definite matrix."""
    return _invert_triangle(np.asarray(np.linalg.cholesky(matrix), np.float64))


def _invert_triangle(lower: Doubles) -> Doubles:
    """Invert in place, by halves. SciPy's routines for this hold the interpreter's lock, which stalls all requests."""
    half = len(lower) // 2
    if half < 32:
        lower[:] = np.tril(np.linalg.inv(lower))
    else:
        first, second = _invert_triangle(lower[:half, :half]), _invert_triangle(lower[half:, half:])
        lower[half:, :half] = -second @ lower[half:, :half] @ first
    return lower
