"""Measure recognition, the shortlist and the equal error rate on the real sets. See docs/accuracy.md.

python -m benchmarks.accuracy PALM_DATA [SET ...]
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from thenar.service.palm_checks import Offer, by_palm

from benchmarks.real_sets import CAPTURES, one_thread, palm_files, palm_in, print_table
from thenar.errors import ThenarError
from thenar.features.extraction import Extractor
from thenar.features.methods import REGULARISATION
from thenar.lab.evaluation import metrics
from thenar.matching import relm
from thenar.matching.scale import identify_threshold
from thenar.matching.search import Scorer, score, search

ENROLLED = 3
STRANGERS_A_PROBE = 100  # for the equal error rate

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
        self.name, self.files, self._extractor = folder.name, palm_files(folder), Extractor()
        every = [file for files in self.files.values() for file in files]
        self.palms = {file: palm_in(file.read_bytes(), CAPTURES[self.name]) for file in every}
        self.first = {palm: list(filter(self.palms.get, files[:ENROLLED])) for palm, files in self.files.items()}

    @cached_property
    def lines(self):
        """Each palm's first images, odd ones included."""
        return {palm: np.stack([self.probe(file).lines for file in own]) for palm, own in self.first.items() if own}

    def enrolled(self, palm):
        """The templates that /enroll keeps, when each picture that it refuses is left out."""
        probes = [(self.palms[file], self.probe(file)) for file in self.first[palm]]
        offers = [Offer(position, found, None, probe, probe.template) for position, (found, probe) in enumerate(probes)]
        while True:
            try:
                return [offer.template for group in by_palm(offers) for offer in group]
            except ThenarError as error:
                offers = [offer for offer in offers if offer.position != error.facts["image"]]

    def probe(self, file):
        return self._extractor.probe(self.palms[file].crop, self.palms[file].place)

    def returns(self, palm):
        """The second visit's images, or all that are not enrolled where there was one visit."""
        rest = self.files[palm][ENROLLED:]
        return [file for file in rest if file.name.startswith("2_")] or rest


class Gallery:
    def __init__(self, real, names):
        self.names, self._real = [name for name in names if real.first[name]], real
        self._templates = [real.enrolled(name) for name in self.names]
        rows = [(each.hidden, user) for user, own in enumerate(self._templates) for each in own]
        hidden, users = zip(*rows, strict=True)
        self.outputs = relm.fit(np.stack(hidden), users, REGULARISATION).outputs
        self.threshold = identify_threshold(len(self.names))

    def lines(self, user):
        return np.stack([each.lines for each in self._templates[user]])

    def identify(self, file):
        found = self._real.palms[file] and search(self._real.probe(file), self, self.threshold)
        return self.names[found[0].user] if found else None

    def would_match(self, file, name):
        """Whether comparing with everyone would find this user."""
        if not self._real.palms[file] or name not in self.names:
            return False
        return score(self._real.probe(file), self.lines(self.names.index(name))) >= self.threshold


def recognition(real):
    """Every third palm is a stranger."""
    strangers = list(real.files)[2::3]
    members = [palm for palm in real.files if palm not in strangers]
    gallery, count = Gallery(real, members), Counter()
    for palm in members:
        for file in real.returns(palm):
            named = gallery.identify(file)
            lost = named != palm and gallery.would_match(file, palm)
            count.update(returns=1, recognised=named == palm, mistaken=named not in (palm, None), lost=lost)
    admitted = [gallery.identify(file) is not None for palm in strangers for file in real.files[palm]]
    return [
        real.name,
        len(gallery.names),
        _share(count["recognised"], count["returns"]),
        count["mistaken"],
        f"{sum(admitted)} of {len(admitted):,}",
        _share(sum(palm is None for palm in real.palms.values()), len(real.palms)),
        _share(count["lost"], count["lost"] + count["recognised"]),
    ]


def verification(real):
    """All palms are enrolled, and each probe meets its own palm and a random sample of the others."""
    random, rows = np.random.default_rng(0), []
    for palm, own in real.lines.items():
        others = [lines for name, lines in real.lines.items() if name != palm]
        files = real.returns(palm)[:: 4 if real.name == "tongji" else 1]  # images 1, 5 and 9
        for file in filter(real.palms.get, files):
            scorer, chosen = Scorer(real.probe(file)), random.choice(len(others), STRANGERS_A_PROBE, replace=False)
            rows.append((_is_misfiled(file), scorer.score(own), *(scorer.score(others[user]) for user in chosen)))
    table = np.array(rows)
    yield _error_rates(real.name, table[:, 1:])
    if table[:, 0].any():
        yield _error_rates(f"{real.name}, misfiled images left out", table[table[:, 0] == 0, 1:])


def other_hands(real):
    """Each image against the samples of its owner's other hand."""
    other = {palm: palm[:-1] + {"l": "r", "r": "l"}[palm[-1]] for palm in real.files}
    pairs = [(file, other[palm]) for palm, files in real.files.items() for file in files if not _is_misfiled(file)]
    scores = [
        score(real.probe(file), real.lines[palm]) for file, palm in pairs if real.palms[file] and palm in real.lines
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
        [other_hands(real)] if name in ("iitd", "casia") else [],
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
        ["set", "users", "recognised", "taken for another", "strangers admitted", "refused", "lost by the shortlist"],
        ["set", "strangers' pairs", "EER", "FNMR at an FMR of 1 in 10,000"],
        ["set", "pairs of one person's two hands", "reach 0.3", "reach 0.4", "reach 0.5"],
    )
    for header, parts in zip(headers, tables, strict=True):
        print_table(header, [row for rows in parts for row in rows])


if __name__ == "__main__":
    main()
