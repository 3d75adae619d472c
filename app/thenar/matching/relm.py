"""The regularised extreme learning machine of Gumaei et al. 2018, equation 13: beta = (H'H + lambda I)^-1 H'T.

H has a row for each sample and a column for each hidden node. T has a column for each user: +1 on that user's samples
and -1 on the others. A user's column of H'T is thus twice the sum of their rows less the sum of all rows, and beta
factors into one inverse and one vector a user. It is never multiplied out, so that new rows are a small, exact update.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from thenar.arrays import Doubles, Floats

FOLD_SHARE = 1 / 28  # corrections are folded into the square matrix once they add a seventh to a product's cost
GRID = np.float32(2**16)


def on_grid(hidden: Floats) -> Floats:
    """Round a sigmoid's outputs to 16 bits, which makes H'H exact for two million rows.

    Rows can then be added and taken away for ever: no rounding builds up, and a row taken away leaves no trace.
    """
    return np.asarray(np.round(hidden * GRID).clip(max=GRID - 1) / GRID, np.float32)


def gram(hidden: Floats) -> Doubles:
    """H'H, [nodes, nodes]."""
    rows = hidden.astype(np.float64)
    return rows.T @ rows


@dataclass(frozen=True)
class _Square:
    """A symmetric matrix, which in single precision is read twice as fast.

    A sigmoid's outputs lie near one half. That part of a product is kept in double precision, so little is lost.
    """

    matrix: NDArray[np.floating]
    of_halves: Doubles  # a row of halves times the matrix

    @classmethod
    def of_root(cls, root: Doubles, precision: DTypeLike) -> Self:
        """root' root."""
        rounded = root.astype(precision, copy=False)
        return cls(rounded.T @ rounded, root.sum(axis=1) / 2 @ root)

    def less(self, root: Doubles) -> Self:
        part = self.of_root(root, self.matrix.dtype)
        return type(self)(self.matrix - part.matrix, self.of_halves - part.of_halves)

    def times(self, rows: Doubles) -> Doubles:
        return (rows - 0.5).astype(self.matrix.dtype) @ self.matrix + self.of_halves


@dataclass(frozen=True)
class Inverse:
    """(H'H + lambda I)^-1, held as `base` - C'C with a row of C for each sample that `base` does not cover.

    With few samples `base` is the number 1 / lambda, which stands for that multiple of I, and no square matrix exists.
    """

    base: _Square | float
    corrections: Doubles  # [samples, nodes]

    @classmethod
    def of_gram(cls, product: Doubles, regularisation: float, precision: DTypeLike = np.float64) -> Self:
        """Solve afresh from H'H, of which only the lower triangle is read. `precision` is that of the result alone."""
        ridge = product.copy()
        ridge[np.diag_indices_from(ridge)] += regularisation
        root = _inverse_root(ridge)
        return cls(_Square.of_root(root, precision), np.empty((0, len(root))))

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
        added = _inverse_root(np.eye(len(hidden)) + solved @ hidden.T) @ solved
        return type(self)(self.base, np.vstack([self.corrections, added]))._folded_if_due()

    def times(self, hidden: Floats) -> Doubles:
        """[m, nodes] -> [m, nodes]."""
        rows = hidden.astype(np.float64)
        whole = self.base.times(rows) if isinstance(self.base, _Square) else rows * self.base
        return whole - (rows @ self.corrections.T) @ self.corrections

    def _folded_if_due(self) -> Self:
        samples, nodes = self.corrections.shape
        base = self.base
        if samples <= nodes * (FOLD_SHARE if isinstance(base, _Square) else 1 / 2):
            return self
        if not isinstance(base, _Square):
            base = _Square(base * np.eye(nodes), np.full(nodes, base / 2))
        return type(self)(base.less(self.corrections), np.empty((0, nodes)))


@dataclass(frozen=True)
class Relm:
    """Equation 13's weights in factored form."""

    inverse: Inverse
    sums: Doubles  # the sum of each user's rows, [users, nodes]
    total: Doubles  # the sum of all rows, [nodes]

    def outputs(self, hidden: Floats) -> Floats:
        """h beta for each row h: [m, nodes] -> [m, users]."""
        solved = self.inverse.times(hidden)
        return (2 * solved @ self.sums.T - (solved @ self.total)[:, None]).astype(np.float32)


def fit(hidden: Floats, users: ArrayLike, regularisation: float) -> Relm:
    """Solve from scratch. `users` gives each row's column of the outputs, from 0."""
    columns = np.asarray(users, np.intp)
    sums = np.zeros((columns.max(initial=-1) + 1, hidden.shape[1]))
    for column, row in zip(columns, hidden, strict=True):
        sums[column] += row
    return Relm(Inverse.of_rows(hidden, regularisation), sums, sums.sum(axis=0))


def _inverse_root(matrix: Doubles) -> Doubles:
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
