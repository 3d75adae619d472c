"""Count the strangers who reach each score, with and without shared patterns.

python -m benchmarks.calibration PALM_DATA [--half fitted] [--patterns 20]
"""

import argparse
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.real_sets import CAPTURES, one_thread, print_table
from thenar.features.line_code import Views, line_code
from thenar.lab.drawing.patterns import FAMILIES
from thenar.lab.fitting import trials
from thenar.lab.fitting.observations import LEFT_OUT
from thenar.lab.fitting.people import people_in
from thenar.matching.comparer import Comparer
from thenar.matching.comparison import decided
from thenar.matching.scale import false_match_rate, to_score

KINDS = {"webcams": "takes", "strangers-phone": "hand", "strangers-dark": "hand"} | {
    name: CAPTURES[name] for name in ("tongji", "iitd", "casia", "coep", "hands-11k", "polyu-nir")
}
FADED = "under any pattern, with the skin faded to between 10% and 60%"
LEVELS = (0.3, 0.4, 0.5)


def measure(data, half, patterns, name):
    """Strangers' scores, by row."""
    people, dice = people_in(data / name, KINDS[name], half), np.random.default_rng(list(name.encode()))
    strangers = defaultdict(list)
    users = [np.stack([line_code(palm) for palm in person.samples]) for person in people]
    for number, person in enumerate(people):
        probes = person.probes or person.samples
        for probe in probes[-8:] if KINDS[name] == "takes" else probes[-1:]:  # a take's bursts come last
            comparer = Comparer(Views.of(probe))
            strangers[f"`{name}`"] += [comparer.score(own) for own in users[number + 1 :][:40]]
    strangers["the user's own other hand"] += [to_score(each.evidence) for each in trials.other_hands(people)]
    for _ in range(patterns // 3):
        strangers["poor cameras among others"] += scores(trials.strangers(people, 16, None, dice))

    for family in FAMILIES:
        row = f"under {family.__name__}" + ", left out of the fit" * (family in LEFT_OUT)
        for _ in range(patterns * (3 if KINDS[name] == "takes" else 1)):
            strangers[row] += scores(trials.strangers(people, 5, family, dice))
        for _ in range(patterns // 6):
            strangers[FADED] += scores(trials.strangers(people, 5, family, dice, is_faded=True))
    return dict(strangers)


def scores(pairs):
    return [to_score(decided(layers).evidence) for layers in pairs]


def counts(name, found):
    allowed = " / ".join(f"{len(found) * false_match_rate(level):.0f}" for level in LEVELS)
    return [name, f"{len(found):,}", allowed, " / ".join(str(np.sum(np.array(found) >= level)) for level in LEVELS)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["fitted", "unseen"], default="unseen")
    parser.add_argument("--patterns", type=int, default=20, help="of each family, on each set")
    options = parser.parse_args()
    rows = defaultdict(list)
    with ProcessPoolExecutor(2, initializer=one_thread) as pool:
        for strangers in pool.map(partial(measure, options.data, options.half, options.patterns), KINDS):
            for row, found in strangers.items():
                rows[row] += found
    faded = rows.pop(FADED, [])
    for is_patterned in (False, True):
        chosen = {row: found for row, found in rows.items() if row.startswith("under") == is_patterned}
        table = [counts(*row) for row in (*chosen.items(), ("all", list(chain(*chosen.values()))))]
        table += [counts(FADED, faded)] * is_patterned
        print_table(["strangers", "pairs", "allowed at 0.3 / 0.4 / 0.5", "measured"], table)


if __name__ == "__main__":
    main()
