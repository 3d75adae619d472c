"""Measure how many palms the shortlist loses among fillers, and whether the fillers are as hard as real strangers.

    python -m benchmarks.speed_shortlist PALM_DATA FOLDER [--sizes 100000 1000000] [--sets tongji iitd casia]

It runs in memory, on the service's own ranking and search, and times nothing. A million users take 3 GB.
"""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np

import thenar
from benchmarks.real_sets import one_thread, print_table
from benchmarks.speed_fillers import EXTRACTOR, SAMPLES, SETS, Fillers, RealUser, coordinates, real_users
from benchmarks.speed_tools import WEBCAM_BURSTS, WEBCAM_ENROLLED, WEBCAM_STILLS, WEBCAM_VISITS, webcam_frames
from thenar.features.methods import REGULARISATION
from thenar.matching.comparer import Comparer
from thenar.matching.scale import identify_threshold
from thenar.matching.search.candidates import search
from thenar.matching.search.relm import Inverse, Weights, gram
from thenar.matching.search.shortlist import Ranking, basis_of_one_band
from thenar.matching.search.vector_index import BATCH, Entries, build_index

SIZES, WEBCAM_SIZE = (100_000, 1_000_000), 10_000
TAIL = (99.99, 99.999)  # percentiles of all pairs of a probe and a stranger
DRAWS = 20  # of as many fillers as there are real strangers


class Crowd:
    """Real users and fillers, as a search asks for them. The real ones have the first keys."""

    def __init__(self, real, fillers, size):
        self.real, self._fillers, basis = real, fillers, basis_of_one_band()
        self.sketches = np.empty((size, len(basis)), np.float16)
        starts = range(len(real), size, BATCH)
        others = (fillers.coordinates(min(BATCH, size - start), among=size) for start in starts)
        own, product, total = np.stack([coordinates(user.enrolled) for user in real]), 0, 0
        for start, rows in zip([0, *starts], chain([own], others), strict=True):
            self.sketches[start : start + len(rows)] = rows.sum(axis=1)
            product += gram(rows.reshape(-1, len(basis)))
            total += rows.sum(axis=(0, 1), dtype=np.float64)
        weights = Weights(Inverse.of_gram(basis.T @ product @ basis, REGULARISATION), total @ basis)
        self.ranking = Ranking(weights, build_index(np.arange(size), self._entries), basis)

    def __len__(self):
        return len(self.sketches)

    def candidates(self, hidden, k):
        return {key: self.lines(key) for key in self.ranking.best(hidden, k, self._sums)}

    def lines(self, key):
        if key >= len(self.real):
            return self._fillers.lines(key)
        return np.stack([probe.lines for probe in self.real[key].enrolled])

    def returns(self):
        return [(key, EXTRACTOR.probe(palm)) for key, user in enumerate(self.real) for palm in user.returns]

    def _entries(self, keys):
        return Entries(np.array(keys), self.sketches[keys].astype(np.float32))

    def _sums(self, keys):
        return dict(zip(keys, self._entries(keys).vectors @ self.ranking.basis, strict=True))


def losses(crowd):
    """Of the returns that would match their own user, how many there are, and how many a search does not find."""
    threshold, matching, lost = identify_threshold(len(crowd)), 0, 0
    for key, probe in crowd.returns():
        if [found.user_id for found in search(probe, crowd, threshold)] == [key]:
            matching += 1
        elif Comparer(probe.views).score(crowd.lines(key)) >= threshold:
            matching, lost = matching + 1, lost + 1
    return np.array([matching, lost])


def hardness(crowd):
    """Real strangers beside as many fillers, in the order in which the index ranks them, for the probes as they lie."""
    index, real = crowd.ranking.index, len(crowd.real)
    owners, probes = zip(*crowd.returns(), strict=True)
    solved = crowd.ranking.weights.inverse.times(np.stack([probe.hidden for probe in probes]))
    queries = _unit(solved @ crowd.ranking.basis.T @ index.colouring)
    standing = queries @ _unit(crowd.sketches[: real * (1 + DRAWS)] @ index.whitening).T
    standing /= standing[:, real:].std()
    own = standing[np.arange(len(owners)), owners]
    # A person's other hand is like their first, but a larger gallery holds no more of those.
    people = np.array([_person(user.name) for user in crowd.real])
    strangers = np.where(people == people[list(owners), None], np.nan, standing[:, :real])
    fillers = standing[:, real:].reshape(len(own), DRAWS, real)
    return [
        f"{np.mean(np.nanmax(strangers, axis=1) > own):.2%}",
        f"{np.mean(fillers.max(axis=2) > own[:, None]):.2%}",
        *(", ".join(f"{value:.1f}" for value in np.nanpercentile(pairs, TAIL)) for pairs in (strangers, fillers)),
    ]


def webcam_losses(palm_data, fillers, others, size):
    """Each visit enrols in turn, and the other visits return."""

    def palms(visit, showings):
        found = []
        for frames in showings:
            try:
                found.append(thenar.read(webcam_frames(palm_data, visit, np.atleast_1d(frames))))
            except thenar.UnusableImageError:
                continue
        return found

    returns = {"stills": WEBCAM_STILLS, "bursts": WEBCAM_BURSTS}
    returns = {kind: {visit: palms(visit, showings) for visit in WEBCAM_VISITS} for kind, showings in returns.items()}
    counts = dict.fromkeys(returns, 0)
    for visit in WEBCAM_VISITS:
        user = RealUser("webcam", [EXTRACTOR.probe(palm) for palm in palms(visit, WEBCAM_ENROLLED)], [])
        if len(user.enrolled) == SAMPLES:
            crowd = Crowd([user, *(RealUser(each.name, each.enrolled, []) for each in others)], fillers, size)
            for kind, visits in returns.items():
                user.returns[:] = [palm for other in WEBCAM_VISITS if other != visit for palm in visits[other]]
                counts[kind] += losses(crowd)
    return counts


def measure(palm_data, folder, sizes, sets):
    lost, hard = [], []
    for name in sets:
        real, fillers = real_users(palm_data, folder, name), Fillers(palm_data, folder, name)
        for size in sizes:
            crowd = Crowd(real, fillers, size)
            lost.append([name, f"{size:,}", _share(*losses(crowd))])
            print(*lost[-1], flush=True)
        hard.append([name, *hardness(crowd)])
        print(*hard[-1], flush=True)
        del crowd
        if name == "casia":  # the set that is most like a webcam's
            for kind, counts in webcam_losses(palm_data, fillers, real, WEBCAM_SIZE).items():
                lost.append([f"webcam {kind}", f"{WEBCAM_SIZE:,}", _share(*counts)])
    print_table(["set", "users", "lost by the shortlist"], lost)
    tail = " and ".join(f"{percentile}%" for percentile in TAIL)
    print_table(["set", "outranked by a real stranger", "by a filler", f"{tail} of real strangers", "of fillers"], hard)


def _person(palm):
    """Tongji numbers a person's palms one after the other, and the other sets end a name with the side."""
    return str((int(palm) + 1) // 2) if palm.isdigit() else palm[:-1]


def _share(matching, lost):
    return f"{lost} of {matching:,} ({lost / max(matching, 1):.2%})"


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("palm_data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    one_thread()
    measure(**vars(parser.parse_args()))
