"""Measure recognition, the shortlist and the equal error rate on the real sets. See docs/figures.md.

python -m benchmarks.accuracy PALM_DATA [SET ...]
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property, partial
from pathlib import Path

import numpy as np

import thenar
from benchmarks.real_sets import CAPTURES, one_thread, palm_files, palm_in, print_table
from thenar.features.line_code import Views, line_code
from thenar.lab.evaluation import metrics
from thenar.lab.fitting.people import half_of
from thenar.matching.comparer import Comparer
from thenar.matching.scale import identify_threshold

ENROLLED = 3
STRANGERS_A_PROBE = 30  # for the equal error rate

# Model-labelled: these show another palm than their folder's other images do.
MISFILED = {
    *(f"iitd/036l/1_0{number}" for number in range(4, 9)),
    *(
        f"iitd/{image}"
        for image in ("179r/1_06", "182r/1_06", "197r/1_06", "210r/1_08", "211r/1_07", "215r/1_07", "221r/1_07")
    ),
}


class RealSet:
    def __init__(self, folder):
        self.name, self.files, self._palms = folder.name, palm_files(folder), {}

    def palm(self, file):
        if file not in self._palms:
            self._palms[file] = palm_in(file, CAPTURES[self.name])
        return self._palms[file]

    def first(self, name):
        return list(filter(None, map(self.palm, self.files[name][:ENROLLED])))

    def returns(self, name):
        """The second visit's images, or all that are not enrolled where there was one visit."""
        rest = self.files[name][ENROLLED:]
        return [file for file in rest if file.name.startswith("2_")] or rest

    @cached_property
    def lines(self):
        """Of each palm's first images, odd ones included."""
        return {name: np.stack(list(map(line_code, own))) for name in self.files if (own := self.first(name))}

    @property
    def refused(self):
        return f"{sum(palm is None for palm in self._palms.values())} of {len(self._palms):,}"


def enrol(gallery, name, palms):
    """As an integrator would: each picture that is refused is left out."""
    while palms:
        try:
            return gallery.enroll(name, *palms)
        except thenar.ThenarError as refusal:
            del palms[refusal.facts["image"]]
    return None


def recognition(real):
    """Every third palm is a stranger."""
    names, gallery = list(real.files), thenar.Gallery(CAPTURES[real.name])
    strangers = names[2::3]
    for name in names:
        if name not in strangers:
            enrol(gallery, name, real.first(name))
    count, held_out = Counter(), Counter()
    unseen = half_of(names, "unseen")
    for name in names:
        for file in real.files[name] if name in strangers else real.returns(name):
            palm = real.palm(file)
            named = gallery.identify(palm).user_id if palm else None
            if name in strangers:
                outcome = Counter(strangers=1, admitted=named is not None)
            else:
                missed = palm and named != name and name in gallery
                lost = bool(missed and gallery.verify(name, palm, threshold=identify_threshold(len(gallery))))
                outcome = Counter(returns=1, recognised=named == name, mistaken=named not in (name, None), lost=lost)
            count.update(outcome)
            held_out.update(outcome if name in unseen else {})
    return [
        real.name,
        len(gallery),
        _share(count["recognised"], count["returns"]),
        _share(held_out["recognised"], held_out["returns"]) if held_out else "",
        count["mistaken"],
        f"{count['admitted']} of {count['strangers']:,}",
        real.refused,
        count["lost"],
    ]


def verification(real):
    """All palms are enrolled, and each probe meets its own palm and a random sample of the others."""
    random, rows = np.random.default_rng(0), []
    for name, own in real.lines.items():
        others = [lines for other, lines in real.lines.items() if other != name]
        files = real.returns(name)[:: 4 if real.name == "tongji" else 1]  # images 1, 5 and 9
        for file in filter(real.palm, files):
            comparer = Comparer(Views.of(real.palm(file)))
            chosen = [others[user] for user in random.choice(len(others), STRANGERS_A_PROBE, replace=False)]
            rows.append((_is_misfiled(file), *map(comparer.score, (own, *chosen))))
    table = np.array(rows)
    yield _error_rates(real.name, table[:, 1:])
    if table[:, 0].any():
        yield _error_rates(f"{real.name}, misfiled images left out", table[table[:, 0] == 0, 1:])


def other_hands(real):
    """Each image against the samples of its owner's other hand, which the comparison meets in the mirror."""
    scores = [
        Comparer(Views.of(real.palm(file))).score(real.lines[other])
        for name, files in real.files.items()
        if (other := name[:-1] + {"l": "r", "r": "l"}[name[-1]]) in real.lines
        for file in files
        if real.palm(file) and not _is_misfiled(file)
    ]
    return [real.name, f"{len(scores):,}", *((np.array(scores) >= threshold).sum() for threshold in (0.3, 0.4, 0.5))]


def _error_rates(name, scores):
    genuine, impostor = scores[:, 0], scores[:, 1:].ravel()
    curve = metrics.tradeoff(genuine, impostor)
    missed = _share((genuine < metrics.threshold_at(curve, 1e-4)).sum(), len(genuine))
    return [name, f"{impostor.size:,}", f"{metrics.equal_error_rate(curve):.3%}", missed]


def _is_misfiled(file):
    return "/".join(file.with_suffix("").parts[-3:]) in MISFILED


def _share(count, total):
    return f"{count / total:.2%} ({count:,} of {total:,})"


def measure(data, name):
    real = RealSet(data / name)
    return (
        [recognition(real)],
        list(verification(real)) if name in ("tongji", "iitd") else [],
        [other_hands(real)] if name in ("iitd", "casia", "hands-11k") else [],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(CAPTURES))
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    with ProcessPoolExecutor(options.processes, initializer=one_thread) as pool:
        tables = zip(*pool.map(partial(measure, options.data), options.sets), strict=True)
    headers = (
        ["set", "users", "recognised", "of the unseen half", "taken for another", "admitted", "refused", "lost"],
        ["set", "strangers' pairs", "EER", "FNMR at an FMR of 1 in 10,000"],
        ["set", "pairs of one person's two hands", "reach 0.3", "reach 0.4", "reach 0.5"],
    )
    for header, parts in zip(headers, tables, strict=True):
        print_table(header, [row for rows in parts for row in rows])


if __name__ == "__main__":
    main()
