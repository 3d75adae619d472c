"""Build the data folders that the speed and memory benchmarks run on.

    python -m benchmarks.speed_galleries PALM_DATA FOLDER [--sizes 600 10000 100000]

Each FOLDER/<size> has the gallery `crops`: Tongji's 600 palms, with fillers up to that size. The first 10,000 fillers
are drawn palms, stored as an enrolment stores them. Later ones are those palms turned, mirrored or inverted. Their
hidden vectors, which RELM searches, are made from the changed crops. To save time and disk they keep the original's
line codes, which cost as much to compare, and store a blank crop, which no search reads.
"""

import argparse
import shutil
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
from rich.progress import track
from threadpoolctl import threadpool_limits

from thenar.features.extraction import Extractor, Template
from thenar.features.methods import load_method
from thenar.imaging.acquisition import acquire
from thenar.imaging.crop import CORE, WHOLE_PICTURE, with_margin
from thenar.lab.drawing.palm import draw_palm
from thenar.service.enrolment import add_samples
from thenar.service.service import Service
from thenar.settings import Settings
from thenar.store import galleries, samples, templates, users, weights
from thenar.store.samples import Sample
from thenar.testing import ADMIN_KEY, SECRET

SIZES = (600, 10_000, 100_000)
SAMPLES = 3
EXTRACTOR = Extractor()
DRAWN_USERS = 10_000
USERS_A_TRANSACTION = 500
DISGUISES = [(turns, mirrored, inverted) for inverted in (0, 1) for mirrored in (0, 1) for turns in range(4)][1:]


def open_service(folder):
    service = Service(Settings(data_dir=folder, database_url=None, admin_key=ADMIN_KEY, secret=SECRET))
    service.prepare()
    return closing(service)


def drawn_user(identity):
    return user_of(f"filler-{identity}", [with_margin(draw_palm(identity, shot))[None] for shot in range(SAMPLES)])


def real_user(palm):
    files = sorted(palm.iterdir())[:SAMPLES]
    return user_of(palm.name, [acquire([file.read_bytes()], "roi").crop for file in files])


def user_of(user_id, crops):
    made = [EXTRACTOR.template(crop, WHOLE_PICTURE) for crop in crops]
    return user_id, [Sample(crop, WHOLE_PICTURE, bytes(32)) for crop in crops], made


def disguised_user(service, number):
    """Filler `number`, made from one of the drawn fillers that are already stored."""
    round_, identity = divmod(number, DRAWN_USERS)
    turns, mirrored, inverted = DISGUISES[round_ - 1]
    with service.store.reading() as tx:
        gallery, original = galleries.find(tx, "crops"), f"filler-{identity}"
        own, lines = samples.of_user(tx, gallery, original), templates.of_user(tx, gallery, original).lines
    squares = np.rot90([sample.crop[CORE] for sample in own], turns, axes=(2, 3))[..., :: -1 if mirrored else 1]
    hidden = load_method("hog-sgf", None).hidden(
        np.ascontiguousarray(255 - squares if inverted else squares, np.float32)
    )
    blank = Sample(np.zeros((1, 1, 1), np.uint8), WHOLE_PICTURE, bytes(32))
    return f"filler-{number}", [blank] * SAMPLES, list(map(Template, hidden, lines))


def add_users(service, name, newcomers, capture="roi"):
    """Store users without an enrolment's checks. Each is an id, samples and their templates."""
    newcomers = iter(newcomers)
    with service.store.writing() as tx:
        kind = {"capture": capture, "method": "hog-sgf", "bands": [], "version": EXTRACTOR.version}
        gallery = galleries.find(tx, name) or galleries.create(tx, name=name, **kind)
    while batch := list(islice(newcomers, USERS_A_TRANSACTION)):
        with service.store.writing() as tx:
            gallery = galleries.advance(tx, galleries.lock(tx, gallery))
            for user_id, own, made in batch:
                users.count_samples(tx, gallery, user_id, len(own))
                add_samples(tx, gallery, user_id, own, made)
            weights.write_if_due(tx, gallery)


def build(palm_data, folder, sizes):
    """Each size grows from a copy of the one before, and a size that exists is kept."""
    palms = sorted((palm_data / "tongji").iterdir())
    for smaller, size in zip([None, *sizes], sizes, strict=False):
        if (folder / str(size)).exists():
            continue
        draft = folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        if smaller:
            shutil.copytree(folder / str(smaller), draft)
        with open_service(draft) as service:
            if not smaller:
                add_users(service, "crops", map(real_user, track(palms, "Tongji")))
                add_users(service, "hands", map(drawn_user, track(range(len(palms)), "fillers")), capture="hand")
            elif smaller == sizes[0]:
                with service.store.writing() as tx:
                    galleries.remove(tx, galleries.find(tx, "hands"))
            numbers = range((smaller or len(palms)) - len(palms), size - len(palms))
            add_users(service, "crops", (drawn_user(n) for n in track(numbers, "drawn") if n < DRAWN_USERS))
            others = (disguised_user(service, n) for n in track(numbers, "disguised") if n >= DRAWN_USERS)
            add_users(service, "crops", others)
        draft.rename(folder / str(size))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("palm_data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    with threadpool_limits(1):
        build(**vars(parser.parse_args()))
