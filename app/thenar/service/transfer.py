"""Galleries to and from an encrypted archive.

The archive is a ZIP file: `header` (plain JSON: format and salt), `galleries`, and one member for each user, named by
number. It holds crops only, so any later release can restore it. Every sealed member is bound to its name, and
`galleries` counts the users, so nothing can be swapped or left out unnoticed.
"""

import json
import os
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from thenar.errors import ThenarError
from thenar.service import dossiers
from thenar.service.dossiers import Dossier
from thenar.service.service import Service
from thenar.store import audit, galleries, users, weights
from thenar.store.cipher import Cipher, UnreadableError
from thenar.store.galleries import Gallery
from thenar.store.store import Store, Transaction

FORMAT = 2


class _Archive:
    def __init__(self, members: zipfile.ZipFile, cipher: Cipher) -> None:
        self._members = members
        self._cipher = cipher

    def write(self, name: str, content: object) -> None:
        self._members.writestr(name, self._cipher.seal(json.dumps(content).encode(), "archive", name))

    def read(self, name: str) -> Any:
        try:
            return json.loads(self._cipher.open(self._members.read(name), "archive", name))
        except UnreadableError:
            detail = "The archive does not open: it was altered, or made with another THENAR_ARCHIVE_SECRET."
            raise ThenarError("bad_archive", detail) from None


def export(store: Store, file: Path, secret: str, names: Sequence[str]) -> dict[str, int]:
    """Write the named galleries, or all, as they stand at one moment. Returns each one's count of users."""
    if file.exists():
        raise ThenarError("file_exists", f"{file} exists. Choose another name.")
    cipher = Cipher(secret)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder, store.reading() as tx:
        draft = Path(folder) / file.name
        draft.touch(mode=0o600)
        with draft.open("wb") as stream:
            with zipfile.ZipFile(stream, "w") as members:
                members.writestr("header", json.dumps({"format": FORMAT, "salt": cipher.salt.hex()}))
                counts = _export(tx, _Archive(members, cipher), _chosen(tx, names))
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    with store.writing() as tx:
        for name, count in counts.items():
            audit.record(tx, None, "gallery.export", gallery=name, users=count)
    return counts


def restore(service: Service, file: Path, secret: str) -> dict[str, int]:
    """Add all of an archive's galleries, or none. Returns each one's count of users."""
    try:
        with zipfile.ZipFile(file) as members, service.store.writing() as tx:
            header = json.loads(members.read("header"))
            if header["format"] not in (1, FORMAT):
                raise ThenarError("bad_archive", f"{file} was made by a later release of Thenar.")
            archive = _Archive(members, Cipher(secret, bytes.fromhex(header["salt"])))
            listed = archive.read("galleries")
            targets = [_make_room(service, tx, entry) for entry in listed]
            for gallery, entry in zip(targets, listed, strict=True):
                _restore(service, tx, archive, gallery, entry)
            return {entry["name"]: entry["users"] for entry in listed}
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError, UnicodeDecodeError):
        raise ThenarError("bad_archive", f"{file} is damaged, or was not made by `thenar export`.") from None


def _chosen(tx: Transaction, names: Sequence[str]) -> list[Gallery]:
    every = galleries.page(tx)
    for name in set(names) - {gallery.name for gallery in every}:
        raise galleries.not_found(name)
    return [gallery for gallery in every if gallery.name in names or not names]


def _export(tx: Transaction, archive: _Archive, chosen: list[Gallery]) -> dict[str, int]:
    listed: list[dict[str, Any]] = []
    for gallery in chosen:
        everyone = users.page(tx, gallery)
        for number, user in enumerate(everyone):
            archive.write(f"{gallery.id}/{number}", dossiers.read(tx, gallery, user).to_json())
        kind = {"capture": gallery.capture, "method": gallery.method, "bands": gallery.bands}
        listed.append({"id": gallery.id, "name": gallery.name, "users": len(everyone), **kind})
    archive.write("galleries", listed)
    return {entry["name"]: entry["users"] for entry in listed}


def _make_room(service: Service, tx: Transaction, entry: dict[str, Any]) -> Gallery:
    """An empty gallery of the same name is filled if it is of the same kind, so its keys go on working."""
    kind = {field: entry[field] for field in ("name", "capture", "method", "bands")}
    kind["version"] = service.extractors[entry["method"]].version
    if existing := galleries.find(tx, entry["name"]):
        existing = galleries.lock(tx, existing)
        if galleries.size(tx, existing)[0]:
            detail = f"Gallery {existing.name!r} already has users. Delete it first. Nothing was restored."
            raise ThenarError("gallery_exists", detail)
        if replace(existing, **kind) == existing:
            return existing
        galleries.remove(tx, existing)
    return galleries.create(tx, **kind)


def _restore(service: Service, tx: Transaction, archive: _Archive, gallery: Gallery, entry: dict[str, Any]) -> None:
    gallery, extractor = galleries.advance(tx, gallery), service.extractor(gallery)
    for number in range(entry["users"]):
        dossier = Dossier.from_json(archive.read(f"{entry['id']}/{number}"))
        dossiers.add(tx, gallery, dossier, dossier.by_palm(extractor))
    weights.write(tx, gallery)
    audit.record(tx, None, "gallery.restore", gallery=gallery.name, users=entry["users"])
