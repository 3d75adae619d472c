"""Making a gallery's templates and weights anew from its crops, when the features have changed.

The new templates are stored beside the old in small transactions, so a rebuild that is cut short goes on where it
stopped, and replicas of the old version serve meanwhile. One last transaction switches the gallery over.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from thenar.features.extraction import Extractor, Template
from thenar.service.service import Service
from thenar.store.galleries import galleries, sketches, weights
from thenar.store.galleries.galleries import StoredGallery
from thenar.store.people import samples, templates, users
from thenar.store.records import audit
from thenar.store.store import Transaction

BATCH = 64


def prepare(service: Service, gallery: StoredGallery) -> Iterator[int]:
    """Make the new templates. Yields how many are left after each step, and may be abandoned at any of them."""
    extractor = service.extractors[gallery.method]
    wanted = replace(gallery, version=extractor.version)
    with service.store.reading() as tx:
        lacking = templates.lacking(tx, wanted)
    random.shuffle(lacking)  # so that workers and replicas share the work
    while lacking:
        batch, lacking = lacking[:BATCH], lacking[BATCH:]
        with service.store.reading() as tx:
            made = _extract(tx, wanted, extractor, templates.lacking(tx, wanted, among=batch))
        with service.store.writing() as tx:
            galleries.lock(tx, gallery)
            _store(tx, wanted, made)
        yield len(lacking)


def switch(service: Service, gallery: StoredGallery) -> None:
    extractor = service.extractors[gallery.method]
    with service.store.writing() as tx:
        gallery = galleries.lock(tx, gallery)
        if gallery.version == extractor.version or not service.sets_the_version(tx):
            return
        gallery = replace(gallery, version=extractor.version)
        for sample_id in templates.lacking(tx, gallery):  # enrolled meanwhile, by replicas of the old version
            _store(tx, gallery, _extract(tx, gallery, extractor, [sample_id]))
        templates.remove_other_versions(tx, gallery)
        gallery = weights.write(tx, weights.discard(tx, galleries.advance(tx, gallery)))
        sketches.discard(tx, gallery)
        sketches.renew(tx, gallery, users.ids(tx, gallery))
        audit.record(tx, None, "gallery.rebuild", gallery=gallery.name, version=gallery.version)


def _extract(
    tx: Transaction, gallery: StoredGallery, extractor: Extractor, ids: Sequence[int]
) -> dict[int, tuple[str, Template]]:
    found = samples.with_ids(tx, gallery, ids).items()
    return {number: (user_id, extractor.probe(sample).template) for number, (user_id, sample) in found}


def _store(tx: Transaction, gallery: StoredGallery, made: dict[int, tuple[str, Template]]) -> None:
    """A sample may have been deleted since it was read, or done by another process."""
    templates.add(tx, gallery, {number: made[number] for number in templates.lacking(tx, gallery, among=list(made))})
