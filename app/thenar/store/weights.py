"""A gallery's RELM weights, in factored form: the matrix H'H, and the rows of H that the templates hold.

The stored matrix covers the samples up to the gallery's `solved_revision`, so an enrolment seldom has to write it.
A small gallery stores none, since its rows say the same in less space. The matrix is exact (see `relm.on_grid`):
after a deletion it is, bit for bit, what it would be had that user never enrolled.
"""

from dataclasses import replace

import numpy as np
from sqlalchemy import delete, func, insert, select

from thenar.arrays import Doubles, Floats
from thenar.features.methods import HIDDEN_NODES, REGULARISATION
from thenar.matching.relm import Inverse, gram
from thenar.store import galleries, templates
from thenar.store.galleries import Gallery
from thenar.store.store import Transaction
from thenar.store.tables import samples, weights

# A gallery has a matrix from this many samples on, and it is written again after as many more.
MATRIX_SAMPLES = HIDDEN_NODES // 2

_LOWER = np.tri(HIDDEN_NODES, dtype=bool)
_NO_ROWS = np.empty((0, HIDDEN_NODES), np.float32)


def context(gallery_id: str, version: str) -> tuple[str, ...]:
    return "weights", gallery_id, version


def solve(tx: Transaction, gallery: Gallery) -> Inverse:
    """Solve afresh for the gallery as it stands."""
    if galleries.size(tx, gallery)[1] >= MATRIX_SAMPLES:
        return Inverse.of_gram(current(tx, gallery), REGULARISATION, np.float32)
    return Inverse.of_rows(np.vstack([_NO_ROWS, *templates.hidden_rows(tx, gallery, since=-1)]), REGULARISATION)


def current(tx: Transaction, gallery: Gallery) -> Doubles:
    """H'H of all the gallery's samples. Only its lower triangle counts."""
    product = np.zeros((HIDDEN_NODES, HIDDEN_NODES))
    sealed = tx.sql.scalar(select(weights.c.sealed).where(weights.c.gallery_id == gallery.id))
    if sealed:
        plain = tx.cipher.open(sealed, *context(gallery.id, gallery.version))
        product[_LOWER] = np.frombuffer(plain, "<f8")
    for rows in templates.hidden_rows(tx, gallery, since=gallery.solved_revision if sealed else -1):
        product += gram(rows)
    return product


def write_if_due(tx: Transaction, gallery: Gallery) -> Gallery:
    """Call when samples have been added."""
    covered = gallery.solved_revision if _has_matrix(tx, gallery) else -1
    waiting = select(func.count()).where(samples.c.gallery_id == gallery.id, samples.c.revision > covered)
    return write(tx, gallery) if tx.sql.execute(waiting).scalar_one() >= MATRIX_SAMPLES else gallery


def write(tx: Transaction, gallery: Gallery, *, without: Floats = _NO_ROWS) -> Gallery:
    """Write the weights whole, leaving out the rows of samples that are about to be deleted."""
    if galleries.size(tx, gallery)[1] - len(without) < MATRIX_SAMPLES:
        return discard(tx, gallery)
    triangle = current(tx, gallery)[_LOWER] - gram(without)[_LOWER]
    sealed = tx.cipher.seal(np.asarray(triangle, "<f8").tobytes(), *context(gallery.id, gallery.version))
    gallery = discard(tx, gallery)
    tx.sql.execute(insert(weights), {"gallery_id": gallery.id, "sealed": sealed})
    return gallery


def discard(tx: Transaction, gallery: Gallery) -> Gallery:
    """Leave the weights to the rows alone, and have every process solve afresh."""
    tx.sql.execute(delete(weights).where(weights.c.gallery_id == gallery.id))
    return galleries.save(tx, replace(gallery, solved_revision=gallery.revision))


def _has_matrix(tx: Transaction, gallery: Gallery) -> bool:
    return tx.sql.scalar(select(weights.c.gallery_id).where(weights.c.gallery_id == gallery.id)) is not None
