"""Fit the score scale, and count false matches on every set under every condition. See docs/scores.md.

python -m benchmarks.calibration PALM_DATA WORK_DIR
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from benchmarks.spoiling import PALM_WIDTH, SPOILERS, dirty, smudged

from benchmarks.real_sets import CAPTURES, one_thread, palm_files, palm_in, print_table
from thenar.features.extraction import Extractor
from thenar.matching.scale import ONE_IN_A_THOUSAND, TENFOLD, VERIFY_THRESHOLD, false_match_rate, to_score
from thenar.matching.search import Scorer

THRESHOLDS = (0.3, 0.4, 0.5)
MARGIN = 0.5  # evidence added to the worst level that was measured, for cameras that were not


@dataclass(frozen=True)
class Condition:
    name: str
    samples: int = 3
    palms: int = 100
    probes: int = 100
    spoil: object = None


CONDITIONS = (
    Condition("1 sample", samples=1, palms=200),
    Condition("3 samples", palms=200, probes=150),
    Condition("10 samples", samples=10),
    # Behind dirt a comparison takes several times as long.
    *(Condition(spoil.__name__, probes=40 if spoil in (dirty, smudged) else 100, spoil=spoil) for spoil in SPOILERS),
)


def measure(folder, condition, result):
    """Save a row (evidence, samples, same palm) for every probe against every user, and the refusals."""
    palms = list(palm_files(folder).values())[: condition.palms]
    enrolled = [files[: max(min(condition.samples, len(files) - 1), 1)] for files in palms]
    # The last file of every palm, then the last but one, and so on.
    spare = sorted(
        (place, palm, file)
        for palm, files in enumerate(palms)
        for place, file in enumerate(reversed(files[len(enrolled[palm]) :]))
    )[: condition.probes]

    random, extractor, accepted = np.random.default_rng(0), Extractor(), []

    def read(file):
        image = spoiled(file, condition.spoil, random) if condition.spoil else file.read_bytes()
        palm = palm_in(image, CAPTURES[folder.name])
        accepted.append(palm is not None)
        return palm and extractor.probe(palm.crop, palm.place)

    users = {palm: [probe.lines for probe in map(read, files) if probe] for palm, files in enumerate(enrolled)}
    users = {palm: np.stack(lines) for palm, lines in users.items() if lines}
    rows = []
    for _, palm, file in spare:
        if probe := read(file):
            scorer = Scorer(probe)
            rows += [(scorer.evidence(lines), len(lines), user == palm) for user, lines in users.items()]
    np.savez(result, rows=np.reshape(rows, (-1, 3)), accepted=accepted)


def spoiled(file, spoil, random):
    zoom = min(PALM_WIDTH / palm_width(file.parents[1]), 1)
    picture = cv2.resize(cv2.imread(file, cv2.IMREAD_ANYCOLOR), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".bmp", spoil(picture, random))[1].tobytes()


@cache
def palm_width(folder):
    palms = (palm_in(files[0].read_bytes(), CAPTURES[folder.name]) for files in list(palm_files(folder).values())[:9])
    return np.median([np.linalg.norm(palm.roi[0] - palm.roi[1]) for palm in palms if palm])


class Cell:
    """One set under one condition."""

    def __init__(self, result):
        with np.load(result) as saved:
            rows, self.accepted = saved["rows"], saved["accepted"]
        self.strangers, self.mates = rows[rows[:, 2] == 0, :2], rows[rows[:, 2] == 1, :2]
        evidence, samples = self.strangers.T
        self.evidence = evidence - TENFOLD * np.log10(samples)
        self.level = np.quantile(self.evidence, 0.999) if len(evidence) >= 1000 else 0

    def false_matches(self, level=ONE_IN_A_THOUSAND):
        scores = np.array([to_score(*pair, level) for pair in self.strangers])
        return np.array([(scores >= threshold).sum() for threshold in THRESHOLDS])

    def recognised(self):
        return sum(to_score(*pair) >= VERIFY_THRESHOLD for pair in self.mates)


def fitted_level(cells):
    return max(cell.level for cell in cells) + MARGIN


def report(cells):
    def counts(numbers):
        return " / ".join(f"{number:,.0f}" for number in numbers)

    def summary(group, level=ONE_IN_A_THOUSAND):
        pairs = sum(len(cell.strangers) for cell in group)
        allowed = [pairs * false_match_rate(threshold) for threshold in THRESHOLDS]
        return [f"{pairs:,}", counts(allowed), counts(sum(cell.false_matches(level) for cell in group))]

    print(f"Fitted level: {fitted_level(cells.values()):.2f}; shipped: {ONE_IN_A_THOUSAND}")
    pooled = np.concatenate([cell.evidence for cell in cells.values()])
    tail = np.quantile(pooled, [0.99, 0.999, 0.9999, 1])
    print(f"Evidence that 1 in 100, 1,000, 10,000 and all {len(pooled):,} strangers' pairs reach: {tail.round(1)}\n")
    rows = []
    for name in CAPTURES:
        own = [cell for (owner, _), cell in cells.items() if owner == name]
        level = fitted_level([cell for (owner, _), cell in cells.items() if owner != name])
        rows.append([name, *summary(own), f"{level:.2f}", summary(own, level)[-1]])
    print_table(["set", "pairs", "allowed", "measured", "level fitted without the set", "measured with it"], rows)

    rows = []
    for condition in CONDITIONS:
        group = [cells[name, condition] for name in CAPTURES]
        recognised = sum(cell.recognised() for cell in group) / sum(len(cell.mates) for cell in group)
        refused = 1 - np.concatenate([cell.accepted for cell in group]).mean()
        rows.append([condition.name, *summary(group), f"{refused:.1%}", f"{recognised:.1%}"])
    print_table(["condition", "pairs", "allowed", "measured", "images refused", "the rest verified"], rows)

    def entry(cell):
        return f"{counts(cell.false_matches())} of {len(cell.strangers):,}"

    print_table(["", *CAPTURES], [[c.name, *(entry(cells[name, c]) for name in CAPTURES)] for c in CONDITIONS])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="keeps what was measured, so that a stopped run goes on")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    results = {(name, c): options.work / f"{name} {c.name}.npz" for c in CONDITIONS for name in CAPTURES}
    with ProcessPoolExecutor(options.processes, initializer=one_thread) as pool:
        jobs = [
            pool.submit(measure, options.data / name, c, to) for (name, c), to in results.items() if not to.exists()
        ]
        for job in jobs:
            job.result()
    report({key: Cell(result) for key, result in results.items()})


if __name__ == "__main__":
    main()
