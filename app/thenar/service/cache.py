"""The galleries that this process holds in memory. The database is the truth, and revisions say who is behind."""

import threading
import time
from dataclasses import dataclass, field

from thenar.errors import ThenarError
from thenar.memory import give_back_freed_memory
from thenar.monitoring import stage
from thenar.service.index import Index
from thenar.store import galleries, weights
from thenar.store.galleries import Gallery
from thenar.store.store import Store

# A gallery of this many users is loaded at the start and stays: its matrix weighs less than its users, and loading it
# again would keep someone waiting. Smaller ones leave when idle.
RESIDENT_USERS = 1000


@dataclass
class _Slot:
    index: Index | None = None
    used_at: float = field(default_factory=time.monotonic)
    updating: threading.Lock = field(default_factory=threading.Lock)
    solving: threading.Lock = field(default_factory=threading.Lock)

    def is_idle(self, seconds: float) -> bool:
        resident = self.index is not None and len(self.index) >= RESIDENT_USERS
        return not resident and not self.updating.locked() and time.monotonic() - self.used_at > seconds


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
        return self._catch_up(slot, gallery)

    def refresh(self, gallery: Gallery) -> None:
        """If the gallery is held, bring it up to date and solve its weights afresh where due. Searches go on."""
        slot = self._slots.get(_key(gallery))
        if slot is None or slot.index is None:
            return
        try:
            with slot.solving:
                if self._catch_up(slot, gallery).needs_solving:
                    self._solve(slot, gallery)
                    give_back_freed_memory()
        except ThenarError:  # it is gone or cannot be read, and what is held may be of people who have been deleted
            self._drop([_key(gallery)])

    def tidy(self, idle_seconds: float) -> None:
        """Let go of the galleries that are idle, deleted or rebuilt, and refresh the others."""
        self._drop([key for key, slot in self._slots.copy().items() if slot.is_idle(idle_seconds)])
        held = [(index.gallery, index.needs_solving) for index in self.held()]
        with self._store.reading() as tx:
            standing = {_key(each): each for each in galleries.with_ids(tx, (known.id for known, _ in held))}
        for known, needs_solving in held:
            now = standing.get(_key(known))
            if now is None or now.revision < known.revision:  # the second: the database was put back from a backup
                self._drop([_key(known)])
            elif now.revision > known.revision or needs_solving:
                self.refresh(now)

    def held(self) -> list[Index]:
        return [slot.index for slot in self._slots.copy().values() if slot.index is not None]

    def _catch_up(self, slot: _Slot, gallery: Gallery) -> Index:
        with slot.updating, self._store.reading() as tx, stage("catch_up" if slot.index is not None else "load"):
            gallery = galleries.reread(tx, gallery)
            slot.index = Index.load(tx, gallery) if slot.index is None else slot.index.caught_up(tx, gallery)
            return slot.index

    def _solve(self, slot: _Slot, gallery: Gallery) -> None:
        with self._store.reading() as tx, stage("solve"):
            solved_for = galleries.reread(tx, gallery)
            inverse = weights.solve(tx, solved_for)
        with slot.updating, self._store.reading() as tx:
            assert slot.index is not None
            slot.index = slot.index.caught_up(tx, galleries.reread(tx, gallery)).resolved(tx, inverse, solved_for)

    def _drop(self, keys: list[tuple[str, str]]) -> None:
        for key in keys:
            self._slots.pop(key, None)
        if keys:
            give_back_freed_memory()


def _key(gallery: Gallery) -> tuple[str, str]:
    return gallery.id, gallery.version
