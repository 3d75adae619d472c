"""The galleries that this process holds in memory. The database is the truth, and revisions say who is behind."""

import threading
import time
from dataclasses import dataclass, field

from thenar.gallery.index import Index
from thenar.monitoring import stage
from thenar.store import galleries, weights
from thenar.store.galleries import Gallery
from thenar.store.store import Store, Transaction

# A gallery of this many users is loaded at the start and stays: its matrix weighs less than its users, and loading it
# again would keep someone waiting. Smaller ones leave when idle.
RESIDENT_USERS = 1000


@dataclass
class _Slot:
    index: Index | None = None
    used_at: float = field(default_factory=time.monotonic)
    updating: threading.Lock = field(default_factory=threading.Lock)
    solving: threading.Lock = field(default_factory=threading.Lock)


class Cache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._slots: dict[tuple[str, str], _Slot] = {}  # by gallery id and feature version

    def index(self, gallery: Gallery) -> Index:
        """The gallery in memory, at this revision or a later one."""
        slot = self._slots.setdefault(_key(gallery), _Slot())
        slot.used_at = time.monotonic()
        index = slot.index
        if index is not None and index.gallery.revision >= gallery.revision:
            return index
        with slot.updating, self._store.reading() as tx, stage("catch_up"):
            gallery = _same_version(tx, gallery)
            slot.index = Index.load(tx, gallery) if slot.index is None else slot.index.caught_up(tx, gallery)
            return slot.index

    def refresh(self, gallery: Gallery) -> None:
        """If the gallery is held, bring it up to date and solve its weights afresh where due. Searches go on."""
        slot = self._slots.get(_key(gallery))
        if slot is None:
            return
        with slot.solving:
            with slot.updating:
                if slot.index is None:
                    return
                if slot.index.gallery.revision < gallery.revision:
                    with self._store.reading() as tx:
                        slot.index = slot.index.caught_up(tx, _same_version(tx, gallery))
                if not slot.index.needs_solving:
                    return
            with self._store.reading() as tx, stage("solve"):
                solved_for = _same_version(tx, gallery)
                inverse = weights.solve(tx, solved_for)
            with slot.updating, self._store.reading() as tx:
                slot.index = slot.index.caught_up(tx, _same_version(tx, gallery)).resolved(tx, inverse, solved_for)

    def drop(self, gallery: Gallery) -> None:
        self._slots.pop(_key(gallery), None)

    def drop_idle(self, seconds: float) -> None:
        for key, slot in self._slots.copy().items():
            resident = slot.index is not None and len(slot.index) >= RESIDENT_USERS
            if not resident and not slot.updating.locked() and time.monotonic() - slot.used_at > seconds:
                self._slots.pop(key, None)

    def drop_deleted(self) -> list[Gallery]:
        """Let go of the galleries that were deleted or rebuilt, and return the others as they now stand."""
        held = set(self._slots.copy())
        with self._store.reading() as tx:
            standing = [each for each in galleries.with_ids(tx, (key[0] for key in held)) if _key(each) in held]
        for key in held - {_key(gallery) for gallery in standing}:
            self._slots.pop(key, None)
        return standing

    def held(self) -> list[Index]:
        return [slot.index for slot in self._slots.copy().values() if slot.index is not None]


def _key(gallery: Gallery) -> tuple[str, str]:
    return gallery.id, gallery.version


def _same_version(tx: Transaction, gallery: Gallery) -> Gallery:
    return galleries.require_version(galleries.reread(tx, gallery), gallery.version)
