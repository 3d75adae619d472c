"""Time the service over HTTP, on the folders that `benchmarks.speed_galleries` builds. Needs an idle Linux machine.

python -m benchmarks.speed PALM_DATA FOLDER [--sizes 600 10000 100000] [--postgres]
"""

import argparse
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
from sqlalchemy import create_engine, insert, select, text
from threadpoolctl import threadpool_limits

from benchmarks.speed_galleries import EXTRACTOR, SAMPLES, SIZES, open_service
from benchmarks.speed_tools import (
    Connection,
    encoded,
    memory,
    palms_of,
    report,
    report_times,
    resized,
    returns_of,
    serving,
    timed,
)
from thenar.imaging.acquisition import acquire
from thenar.matching.search import Scorer
from thenar.store import galleries, tables, templates
from thenar.store.schema import migrate
from thenar.testing import ADMIN_KEY, Postgres

SECOND_VISIT = ("2_01", "2_05", "2_09")
STRANGERS = 200
NEWCOMERS, NEWCOMERS_AT_ONCE = 100, 10
HANDS, SHOWINGS = 8, 5
CONNECTIONS, ROUNDS, ROUND_SECONDS = 16, 7, 4


def identification(service, image, gallery="crops"):
    return encoded(service.door_key, "POST", "/identify", [image], gallery=gallery)


def identify_crops(service, palm_data, label):
    """IITD's palms are the strangers. They cost the most, since every shortlist is tried for them."""
    returns = returns_of(palm_data, SECOND_VISIT)
    answers, times = timed(service, [identification(service, image) for _, image in returns])
    report_times(f"{label}: /identify, a member", times)
    right = sum(answer.get("user_id") == name for answer, (name, _) in zip(answers, returns, strict=True))
    mistaken = sum(answer.get("match", False) for answer in answers) - right
    report(f"{label}: recognised", f"{right}/{len(returns)} ({right / len(returns):.2%}), {mistaken} taken for another")

    strangers = [files[0].read_bytes() for files in palms_of(palm_data / "iitd").values()][:STRANGERS]
    answers, times = timed(service, [identification(service, image) for image in strangers])
    report_times(f"{label}: /identify, a stranger", times)
    report(f"{label}: strangers admitted", f"{sum(each.get('match', False) for each in answers)}/{len(answers)}")


def enrol_and_delete(service, palm_data, label):
    """A few newcomers at a time, so that the gallery keeps its size. Members are identified during the deletions."""
    newcomers = list(palms_of(palm_data / "iitd").items())[:NEWCOMERS]
    members = [identification(service, image) for _, image in returns_of(palm_data)]
    enrolments, deletions, meanwhile = [], [], []
    for start in range(0, NEWCOMERS, NEWCOMERS_AT_ONCE):
        enrolled = []
        for name, files in newcomers[start : start + NEWCOMERS_AT_ONCE]:
            images = [file.read_bytes() for file in files[:SAMPLES]]
            request = encoded(ADMIN_KEY, "POST", "/enroll", images, gallery="crops", user_id=f"new-{name}")
            (answer,), times = timed(service, [request])
            if answer.get("added"):
                enrolments += times
                enrolled.append(encoded(ADMIN_KEY, "DELETE", f"/users/new-{name}?gallery=crops"))
        with in_the_background(service, members, meanwhile):
            deletions += timed(service, enrolled)[1]
    report_times(f"{label}: /enroll, three crops", enrolments)
    report_times(f"{label}: DELETE", deletions)
    report_times(f"{label}: /identify during DELETE", meanwhile)


def identify_hands(service, palm_data):
    palms = list(palms_of(palm_data / "phone").items())[:HANDS]
    for name, files in palms:
        images = [file.read_bytes() for file in files[:SAMPLES]]
        timed(service, [encoded(ADMIN_KEY, "POST", "/enroll", images, gallery="hands", user_id=name)])
    for what, size in (("640 x 480", (640, 480)), ("12 MP", (4000, 3000))):
        photos = [(name, resized(file, size)) for name, files in palms for file in files[SAMPLES : SAMPLES + 3]]
        answers, times = timed(service, [identification(service, photo, "hands") for _, photo in photos] * SHOWINGS)
        right = sum(answer.get("user_id") == name for answer, (name, _) in zip(answers, photos, strict=False))
        megabytes = np.mean([len(photo) for _, photo in photos]) / 10**6
        report_times(f"/identify, a hand at {what} ({megabytes:.2f} MB; {right}/{len(photos)} recognised)", times)


def throughput(folder, url, palm_data):
    """One worker and two take turns, so that a machine whose speed drifts treats them alike."""

    def rate(service):
        times, before, started = [], cpu_seconds(service), time.perf_counter()
        with in_the_background(service, members, times, CONNECTIONS):
            time.sleep(ROUND_SECONDS)
        return np.array([len(times), cpu_seconds(service) - before]) / (time.perf_counter() - started)

    with serving(folder, database_url=url) as one, serving(folder, database_url=url, workers=2) as two:
        members = [identification(one, image) for _, image in returns_of(palm_data)]
        two.workers()
        rounds = np.array([[rate(one), rate(two)] for _ in range(1 + ROUNDS)])[1:]  # the first loads the gallery
    for workers, (rates, cores) in enumerate(rounds.transpose(1, 2, 0), 1):
        spread = f"median {np.median(rates):.0f} ({min(rates):.0f} to {max(rates):.0f})"
        report(f"{workers} worker(s): crops a second", f"{spread}, on {np.median(cores):.2f} cores")


def compare_with_everyone(folder, palm_data):
    """Without HTTP, and without the shortlist. The time grows in step with the gallery."""
    with open_service(folder) as service, service.store.reading() as tx:
        everyone = [user.lines for user in templates.of_everyone(tx, galleries.find(tx, "crops"))]
    times = []
    for _, image in returns_of(palm_data)[:5]:
        palm, started = acquire([image], "roi"), time.perf_counter()
        scorer = Scorer(EXTRACTOR.probe(palm.crop, palm.place))
        max(map(scorer.score, everyone))
        times.append(1000 * (time.perf_counter() - started))
    report_times(f"{len(everyone):,} users: comparing with everyone", times)


@contextmanager
def in_the_background(service, requests, times, connections=1):
    stop = threading.Event()

    def repeat(share):
        with Connection(service) as connection:
            for request in cycle(requests[share::connections]):
                connection.ask(request)
                if stop.is_set():
                    break
        times.extend(connection.milliseconds)

    with ThreadPoolExecutor(connections) as pool:
        jobs = [pool.submit(repeat, share) for share in range(connections)]
        try:
            yield
        finally:
            stop.set()
        for job in jobs:
            job.result()


def cpu_seconds(service):
    return sum(sum(process.cpu_times()[:2]) for process in service.family())


def copied(folder, postgres):
    """The URL of a Postgres database with the same rows as the folder's SQLite."""
    url = postgres.new_database()
    target = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with open_service(folder) as service, service.store.reading() as tx, target.begin() as sql:
        migrate(sql)
        for table in tables.metadata.sorted_tables:
            for rows in tx.sql.execute(select(table)).mappings().partitions(500):
                sql.execute(insert(table), rows)
        for name in ("samples", "misses", "audit"):
            sql.execute(text(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}"))
        sql.execute(text("ANALYZE; CHECKPOINT"))
    target.dispose()
    return url


def measure(palm_data, folder, sizes, postgres):
    for size in sizes:
        with ExitStack() as stack:
            data, label = folder / str(size), f"{size:,} users"
            url = copied(data, stack.enter_context(Postgres(durable=True))) if postgres else None
            started = time.perf_counter()
            with serving(data, database_url=url):
                report(f"{label}: start-up", f"{time.perf_counter() - started:.1f} s")
            started = time.perf_counter()
            with serving(data, database_url=url) as service:
                report(f"{label}: start-up again, with its files cached", f"{time.perf_counter() - started:.1f} s")
                identify_crops(service, palm_data, label)
                report(f"{label}: memory", f"{memory(service):.0f} MB")
                if size < SIZES[-1]:
                    enrol_and_delete(service, palm_data, label)
                report(f"{label}: most memory at any moment", f"{memory(service, 'VmHWM'):.0f} MB")
                if size == SIZES[0]:
                    identify_hands(service, palm_data)
            if size == SIZES[0]:
                throughput(data, url, palm_data)
                compare_with_everyone(data, palm_data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("palm_data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--postgres", action="store_true", help="copy each folder into a Postgres of its own first")
    with threadpool_limits(1):
        measure(**vars(parser.parse_args()))
