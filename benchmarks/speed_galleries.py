"""Build the data folders that the speed and memory benchmarks run on.

    python -m benchmarks.speed_galleries PALM_DATA FOLDER [--sizes 600 10000 100000 1000000] [--other PYTHON]

Each FOLDER/<size> has the gallery `crops`: Tongji's 600 palms, spread evenly among fillers up to that size. Rows are
written in bulk, and hold no crop, which no search reads. `--other` has another installation enrol the 600 over HTTP.
"""

import argparse
import shutil
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.progress import track
from sqlalchemy import create_engine, func, insert, select

from benchmarks.real_sets import one_thread, palm_files
from benchmarks.speed_fillers import EXTRACTOR, SAMPLES, Fillers, real_users
from benchmarks.speed_tools import encoded, serving, timed
from thenar.features.extraction import Template
from thenar.matching.relm import on_grid
from thenar.service.service import Service
from thenar.settings import Settings
from thenar.store import galleries, sketches, tables, templates, weights
from thenar.testing import ADMIN_KEY, SECRET

SIZES = (600, 10_000, 100_000, 1_000_000)
BATCH = 2000  # users
OTHER = "other"  # the folder of the other installation


@contextmanager
def bulk_writing(folder):
    """A transaction on the folder's database that keeps no log, and so writes each page once."""
    with closing(Service(Settings(data_dir=folder, database_url=None, admin_key=ADMIN_KEY, secret=SECRET))) as service:
        service.prepare()
        with service.store.reading() as tx:
            pass
    engine = create_engine(f"sqlite:///{folder / 'thenar.db'}")
    with engine.connect() as sql:
        for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -200000"):
            sql.exec_driver_sql(f"PRAGMA {pragma}")
        yield replace(tx, sql=sql)
        sql.commit()
    engine.dispose()


def add_gallery(tx, name, batches, capture="roi"):
    """Store users without an enrolment's checks. Each is an id, rows of H and line codes."""
    gallery = galleries.create(tx, name=name, capture=capture, method="hog-sgf", bands=[], version=EXTRACTOR.version)
    gallery, triangle, samples = galleries.advance(tx, gallery), 0, 0
    for batch in batches:
        rows = _add_users(tx, gallery, batch)
        triangle += weights.triangle_of([rows])
        samples += len(rows)
    if samples >= weights.MATRIX_SAMPLES:
        weights.store(tx, gallery, triangle)


def stored_form(user):
    return user.name, np.stack([probe.hidden for probe in user.enrolled]), [probe.lines for probe in user.enrolled]


def crowd(real, fillers, size):
    """Batches of so many users, of whom the real ones are spread evenly."""
    places = dict(zip(np.linspace(0, size - 1, len(real), dtype=int).tolist(), real, strict=True))
    basis = sketches.basis_of_one_band()
    for start in track(range(0, size, BATCH), f"{size:,} users"):
        numbers = range(start, min(start + BATCH, size))
        rows = fillers.coordinates(len(numbers), among=size).reshape(-1, len(basis)) @ basis
        yield [
            stored_form(places[number]) if number in places else (f"filler-{number:07}", own, fillers.lines(number))
            for number, own in zip(numbers, np.split(rows, len(numbers)), strict=True)
        ]


def build(palm_data, folder, sizes, other):
    """A size that exists is kept."""
    real, fillers = real_users(palm_data, folder, "tongji"), Fillers(palm_data, folder, "tongji")
    for size in sizes:
        if not (folder / str(size)).exists():
            with _drafted(folder / str(size)) as draft, bulk_writing(draft) as tx:
                add_gallery(tx, "crops", crowd(real, fillers, size))
                if size == SIZES[0]:
                    add_gallery(tx, "hands", [list(map(stored_form, real))], capture="hand")
    if other and not (folder / OTHER).exists():
        with _drafted(folder / OTHER) as draft:
            _enrol_over_http(palm_data, draft, other)


def _add_users(tx, gallery, batch):
    """Returns their rows of H."""
    now, owner = time.time(), {"gallery_id": gallery.id}
    sample_id = tx.sql.scalar(select(func.max(tables.samples.c.id))) or 0
    hidden = [on_grid(rows) for _, rows, _ in batch]
    vectors = sketches.of_sums(gallery, np.stack([rows.sum(axis=0) for rows in hidden]))
    new = {table: [] for table in (tables.users, tables.palms, tables.samples, tables.templates, tables.sketches)}
    for (user_id, _, lines), rows, vector in zip(batch, hidden, vectors, strict=True):
        person, own = f"{sample_id:032x}", owner | {"user_id": user_id}
        counts = {"person_id": person, "samples": len(rows)}
        times = {"tried_at": 0.0, "created_at": now, "updated_at": now, "enrolled_at": now}
        new[tables.users].append(own | counts | times | {"folded_id": user_id, "failures": 0})
        new[tables.palms].append(counts | {"id": person, "position": 1})
        own["revision"] = gallery.revision
        new[tables.sketches].append(own | {"sealed": sketches.sealed(tx, gallery, user_id, vector)})
        for template in map(Template, rows, lines):
            sample_id += 1
            sealed = templates.sealed(tx, gallery, user_id, template)
            new[tables.samples].append(own | {"id": sample_id, "palm_id": person, "sealed": b""})
            new[tables.templates].append({"sample_id": sample_id, "version": gallery.version, "sealed": sealed})
    for table, rows in new.items():
        tx.sql.execute(insert(table), rows)
    return np.vstack(hidden)


def _enrol_over_http(palm_data, folder, python):
    with serving(folder, python=python) as service, service.client() as admin:
        admin.post("/galleries", json={"name": "crops", "capture": "roi"}).raise_for_status()
        for name, files in track(palm_files(palm_data / "tongji").items(), "the other installation"):
            images = [file.read_bytes() for file in files[:SAMPLES]]
            timed(service, [encoded(ADMIN_KEY, "POST", "/enroll", images, gallery="crops", user_id=name, force="true")])


@contextmanager
def _drafted(folder):
    """A place in which to build the folder, so that one which was cut short is never taken for whole."""
    draft = folder.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    yield draft
    draft.rename(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("palm_data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--other", metavar="PYTHON", help="the Python of another installation of Thenar")
    one_thread()
    build(**vars(parser.parse_args()))
