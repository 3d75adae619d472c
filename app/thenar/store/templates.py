"""Templates: what one version of the features makes of each sample. Only the gallery's own version is ever read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np
from sqlalchemy import Select, bindparam, delete, exists, insert, select

from thenar.arrays import Codes, Floats
from thenar.features.extraction import Template
from thenar.features.line_code import LINE_CODE
from thenar.features.methods import HIDDEN_NODES
from thenar.matching.relm import GRID, on_grid
from thenar.store import samples, tables, users
from thenar.store.galleries import Gallery
from thenar.store.store import Transaction

BATCH = 512
_HIDDEN_BYTES = 2 * HIDDEN_NODES  # a stored template is its row of H in 16 bits, and then its line codes

_samples, _templates = tables.samples.c, tables.templates.c
_ALL = (
    select(_samples.user_id, _templates.sealed)
    .join_from(tables.samples, tables.templates)
    .where(_samples.gallery_id == bindparam("gallery"), _templates.version == bindparam("version"))
)
_OF_USER = _ALL.where(_samples.user_id == bindparam("user")).order_by(_samples.id)
_BY_USER = _ALL.order_by(_samples.user_id, _samples.id).execution_options(yield_per=BATCH)
_SINCE = _ALL.where(_samples.revision > bindparam("revision")).execution_options(yield_per=BATCH)


@dataclass(frozen=True)
class UserTemplates:
    user_id: str
    hidden: Floats  # [samples, HIDDEN_NODES]
    lines: Codes  # [samples, bands]


def context(gallery_id: str, user_id: str, version: str) -> tuple[str, ...]:
    return "template", gallery_id, user_id, version


def add(tx: Transaction, gallery: Gallery, user_id: str, sample_id: int, template: Template) -> None:
    plain = (on_grid(template.hidden) * GRID).astype("<u2").tobytes() + template.lines.tobytes()
    sealed = tx.cipher.seal(plain, *context(gallery.id, user_id, gallery.version))
    tx.sql.execute(insert(tables.templates), {"sample_id": sample_id, "version": gallery.version, "sealed": sealed})


def of_user(tx: Transaction, gallery: Gallery, user_id: str) -> UserTemplates:
    found = list(_grouped(_read(tx, gallery, _OF_USER, user=user_id)))
    if not found:
        raise users.not_found(gallery, user_id)
    return found[0]


def of_everyone(tx: Transaction, gallery: Gallery) -> Iterator[UserTemplates]:
    return _grouped(_read(tx, gallery, _BY_USER))


def of_users_changed(tx: Transaction, gallery: Gallery, *, since: int) -> list[UserTemplates]:
    """All templates of the users who have gained a sample after that revision."""
    return [of_user(tx, gallery, user_id) for user_id in sorted(samples.owners(tx, gallery, since=since))]


def hidden_rows(tx: Transaction, gallery: Gallery, *, since: int) -> Iterator[Floats]:
    """The rows of H that came after that revision, in batches."""
    rows = (plain for _, plain in _read(tx, gallery, _SINCE, revision=since))
    while batch := list(islice(rows, BATCH)):
        yield _hidden(batch)


def lacking(tx: Transaction, gallery: Gallery, *, among: Sequence[int] | None = None) -> list[int]:
    """The ids of samples that have no template of the gallery's version."""
    has_one = exists().where(_templates.sample_id == _samples.id, _templates.version == gallery.version)
    scope = _samples.gallery_id == gallery.id if among is None else _samples.id.in_(among)
    return list(tx.sql.scalars(select(_samples.id).where(scope, ~has_one)))


def remove_other_versions(tx: Transaction, gallery: Gallery) -> None:
    own = select(_samples.id).where(_samples.gallery_id == gallery.id)
    tx.sql.execute(delete(tables.templates).where(_templates.sample_id.in_(own), _templates.version != gallery.version))


def _read(tx: Transaction, gallery: Gallery, query: Select[Any, Any], **values: Any) -> Iterator[tuple[str, bytes]]:
    with tx.sql.execute(query, {"gallery": gallery.id, "version": gallery.version, **values}) as rows:
        for user_id, sealed in rows:
            yield user_id, tx.cipher.open(sealed, *context(gallery.id, user_id, gallery.version))


def _grouped(rows: Iterator[tuple[str, bytes]]) -> Iterator[UserTemplates]:
    for user_id, group in groupby(rows, key=lambda row: row[0]):
        own = [plain for _, plain in group]
        lines = np.frombuffer(b"".join(plain[_HIDDEN_BYTES:] for plain in own), LINE_CODE)
        yield UserTemplates(user_id, _hidden(own), lines.reshape(len(own), -1))


def _hidden(stored: Sequence[bytes]) -> Floats:
    return np.frombuffer(b"".join(plain[:_HIDDEN_BYTES] for plain in stored), "<u2").reshape(len(stored), -1) / GRID
