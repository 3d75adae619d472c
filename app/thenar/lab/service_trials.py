"""Trials of the whole service: the searches and comparisons of /identify and /verify, at the default thresholds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from thenar.arrays import Codes, Floats
from thenar.features.extraction import Extractor, Probe, Template
from thenar.features.methods import Method
from thenar.imaging.acquisition import Palm
from thenar.lab import metrics
from thenar.lab.dataset import Sample
from thenar.lab.progress import Track
from thenar.lab.splits import Division
from thenar.lab.trials import PAIR, Outcomes, flat, impostor_sample
from thenar.matching import relm
from thenar.matching.scale import identify_threshold
from thenar.matching.search import Candidate, Scorer, compared, score

FOLDS = 5  # strangers come from one fold of the palms at a time, and search a gallery of the others


class _Gallery:
    """What `thenar.matching.search` asks of a gallery, in memory."""

    def __init__(self, users: Sequence[Division], template: Callable[[int], Template], regularisation: float) -> None:
        enrolled, owners = flat([user.enrolled for user in users])
        self._classifier = relm.fit(np.stack([template(image).hidden for image in enrolled]), owners, regularisation)
        self._lines = [np.stack([template(image).lines for image in user.enrolled]) for user in users]
        self._references = [user.enrolled[0] for user in users]
        self.threshold = identify_threshold(len(users))

    def outputs(self, hidden: Floats) -> Floats:
        return self._classifier.outputs(hidden)

    def lines(self, user: int) -> Codes:
        return self._lines[user]

    def pairs(self, image: int, candidates: Sequence[Candidate]) -> np.ndarray:
        return np.array([(image, self._references[found.user], found.score) for found in candidates], PAIR)

    def matches(self, found: Sequence[Candidate]) -> bool:
        return any(candidate.score >= self.threshold for candidate in found)


class ServiceTrials:
    def __init__(self, samples: Sequence[Sample], method: Method, regularisation: float, track: Track) -> None:
        self.outcomes, self._regularisation, self._track = Outcomes(), regularisation, track
        self._palms: dict[int, Palm] = {at: sample.palm for at, sample in enumerate(samples) if sample.palm}
        self._extractor = Extractor(method)
        self._template = cache(self._extract)

    def run(self, users: Sequence[Division], impostors: int, strangers: int, random: Generator) -> None:
        enrolled, _ = flat([user.enrolled for user in users])
        for image in self._track(enrolled, description="Enrolling", total=len(enrolled)):
            self._template(image)
        gallery = self._gallery(users)
        probes, truth = flat([user.probes for user in users])
        claims = defaultdict(list)
        for row, column in zip(*impostor_sample(truth, len(users), impostors, random), strict=True):
            claims[row].append(column)
        for row in self._track(range(len(probes)), description="Identifying and verifying", total=len(probes)):
            probe = self._probe(probes[row])
            self._identify(probes[row], probe, truth[row], gallery)
            self._verify(probes[row], probe, [truth[row], *claims[row]], gallery)
            if probes[row] == users[truth[row]].probes[0]:
                self._compare_with_nearest(probes[row], probe, truth[row], gallery)
        chosen = np.sort(random.permutation(len(probes))[:strangers])
        self._search_as_strangers(probes[chosen], truth[chosen], users)

    def _identify(self, image: int, probe: Probe, own: int, gallery: _Gallery) -> None:
        with self.outcomes.timing("identification"):
            found = compared(probe, gallery, gallery.threshold)
        rank = _rank(own, found, probe, gallery)
        self.outcomes.ranks.append(rank)
        self.outcomes.recognised.append(gallery.matches(found) and rank == 1)
        self.outcomes.mistaken.append(gallery.matches(found) and rank != 1)
        self.outcomes.rivals.append(gallery.pairs(image, [other for other in found if other.user != own]))

    def _verify(self, image: int, probe: Probe, claims: Sequence[int], gallery: _Gallery) -> None:
        """The first claim is the true one."""
        with self.outcomes.timing("comparison", len(claims)):
            scorer = Scorer(probe)
            scores = [Candidate(user, scorer.score(gallery.lines(user))) for user in claims]
        self.outcomes.genuine.append(gallery.pairs(image, scores[:1]))
        self.outcomes.impostor.append(gallery.pairs(image, scores[1:]))

    def _compare_with_nearest(self, image: int, probe: Probe, own: int, gallery: _Gallery) -> None:
        """A search stops at a palm's own folder, and samples of pairs are sparse: both can miss a palm filed twice."""
        nearest = next(
            int(user) for user in np.argsort(-gallery.outputs(probe.template.hidden[None])[0]) if user != own
        )
        self.outcomes.rivals.append(gallery.pairs(image, [Candidate(nearest, score(probe, gallery.lines(nearest)))]))

    def _search_as_strangers(self, images: np.ndarray, owners: np.ndarray, users: Sequence[Division]) -> None:
        @cache
        def without(fold: int) -> _Gallery:
            return self._gallery([user for number, user in enumerate(users) if number % FOLDS != fold])

        searches = zip(images, owners % FOLDS, strict=True)
        for image, fold in self._track(searches, description="Searching for strangers", total=len(images)):
            gallery = without(fold)
            with self.outcomes.timing("stranger_search"):
                found = compared(self._probe(image), gallery, gallery.threshold)
            self.outcomes.admitted.append(gallery.matches(found))
            self.outcomes.rivals.append(gallery.pairs(image, found[:1]))

    def _gallery(self, users: Sequence[Division]) -> _Gallery:
        with self.outcomes.timing("learning"):
            return _Gallery(users, self._template, self._regularisation)

    def _probe(self, image: int) -> Probe:
        return self._extractor.probe(self._palms[image].crop, self._palms[image].place)

    def _extract(self, image: int) -> Template:
        with self.outcomes.timing("features"):
            return self._probe(image).template


def _rank(own: int, found: Sequence[Candidate], probe: Probe, gallery: _Gallery) -> int:
    """Those whom the search scored come first, by score, and then the rest by RELM's outputs. Ties count against."""
    scores = dict(found)
    if own in scores:
        return sum(other.score >= scores[own] for other in found)
    outputs = gallery.outputs(probe.template.hidden[None]).copy()
    outputs[0, list(scores)] = np.inf
    return int(metrics.ranks(outputs, [own])[0])
