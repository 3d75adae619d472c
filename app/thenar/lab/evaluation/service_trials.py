"""Trials of the whole service: the searches and comparisons of /identify and /verify, at the default thresholds."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from thenar.common.progress import Track
from thenar.engine.gallery import Gallery
from thenar.features.extraction import Probe
from thenar.features.methods import Method
from thenar.imaging.palm import Palm
from thenar.lab.dataset import Dataset
from thenar.lab.evaluation.splits import Division
from thenar.lab.evaluation.trials import PAIR, Outcomes, flat, impostor_sample
from thenar.matching.comparer import Comparer
from thenar.matching.scale import identify_threshold
from thenar.matching.search.candidates import Candidate, compared

FOLDS = 5  # strangers come from one fold of the palms at a time, and search a gallery of the others


class ServiceTrials:
    """A user's id is the number of their first enrolled image."""

    def __init__(self, dataset: Dataset, method: Method, regularisation: float, track: Track) -> None:
        self.outcomes, self._method, self._regularisation, self._track = Outcomes(), method, regularisation, track
        self._dataset = dataset
        self._palms: dict[int, Palm] = {
            at: presentation.palm for at, presentation in enumerate(dataset.presentations) if presentation.palm
        }

    def run(self, users: Sequence[Division], impostors: int, strangers: int, random: Generator) -> None:
        gallery = self._gallery(users)
        probes, truth = flat([user.probes for user in users])
        claims = defaultdict(list)
        for row, column in zip(*impostor_sample(truth, len(users), impostors, random), strict=True):
            claims[row].append(_id(users[column]))
        for row in self._track(range(len(probes)), description="Identifying and verifying", total=len(probes)):
            image, user = probes[row], users[truth[row]]
            with self.outcomes.timing("features"):
                probe = gallery.probe(self._palms[image])
            self._identify(image, probe, _id(user), gallery)
            self._verify(image, probe, [_id(user), *claims[row]], gallery)
            if image == user.probes[0]:
                self._compare_with_nearest(image, probe, _id(user), gallery)
        chosen = np.sort(random.permutation(len(probes))[:strangers])
        self._search_as_strangers(probes[chosen], truth[chosen], users)

    def _identify(self, image: int, probe: Probe, own: str, gallery: Gallery) -> None:
        with self.outcomes.timing("identification"):
            found, matched = _searched(probe, gallery)
        rank = _rank(own, found, probe, gallery)
        self.outcomes.ranks.append(rank)
        self.outcomes.recognised.append(matched and rank == 1)
        self.outcomes.mistaken.append(matched and rank != 1)
        self.outcomes.rivals.append(_pairs(image, [other for other in found if other.user_id != own]))

    def _verify(self, image: int, probe: Probe, claims: Sequence[str], gallery: Gallery) -> None:
        """The first claim is the true one."""
        with self.outcomes.timing("comparison", len(claims)):
            scores = _scores(probe, claims, gallery)
        self.outcomes.genuine.append(_pairs(image, scores[:1]))
        self.outcomes.impostor.append(_pairs(image, scores[1:]))

    def _compare_with_nearest(self, image: int, probe: Probe, own: str, gallery: Gallery) -> None:
        """A search stops at a palm's own folder, and samples of pairs are sparse: both can miss a palm filed twice."""
        nearest = [user_id for user_id in gallery.shortlist(probe.hidden[None], 2) if user_id != own][:1]
        self.outcomes.rivals.append(_pairs(image, _scores(probe, nearest, gallery)))

    def _search_as_strangers(self, images: np.ndarray, owners: np.ndarray, users: Sequence[Division]) -> None:
        @cache
        def without(fold: int) -> Gallery:
            return self._gallery([user for number, user in enumerate(users) if number % FOLDS != fold])

        searches = zip(images, owners % FOLDS, strict=True)
        for image, fold in self._track(searches, description="Searching for strangers", total=len(images)):
            gallery = without(fold)
            probe = gallery.probe(self._palms[image])
            with self.outcomes.timing("stranger_search"):
                found, matched = _searched(probe, gallery)
            self.outcomes.admitted.append(matched)
            self.outcomes.rivals.append(_pairs(image, found[:1]))

    def _gallery(self, users: Sequence[Division]) -> Gallery:
        """Folders count as they are filed, so the checks of whose palm it is are skipped."""
        bands = [str(band) for band in range(len(self._palms[users[0].enrolled[0]].crop))]
        gallery = Gallery(self._dataset.capture, method=self._method, bands=bands, regularisation=self._regularisation)
        for user in users:
            for image in user.enrolled:
                samples = self._dataset.presentations[image].enrolment.samples
                gallery.enroll(_id(user), *samples, append=_id(user) in gallery, force=True)
        any_probe = gallery.probe(self._palms[users[0].enrolled[0]])
        with self.outcomes.timing("learning"):
            gallery.shortlist(any_probe.hidden[None], 1)  # RELM is solved when it is first asked
        return gallery


def _id(user: Division) -> str:
    return str(user.enrolled[0])


def _searched(probe: Probe, gallery: Gallery) -> tuple[list[Candidate], bool]:
    """Everyone whom the search scored, and whether one matched."""
    threshold = identify_threshold(len(gallery))
    found = compared(probe, gallery, threshold)
    return found, any(candidate.score >= threshold for candidate in found)


def _scores(probe: Probe, user_ids: Sequence[str], gallery: Gallery) -> list[Candidate]:
    comparer = Comparer(probe.views)
    return [Candidate(user_id, comparer.score(gallery.lines(user_id))) for user_id in user_ids]


def _pairs(image: int, candidates: Sequence[Candidate]) -> np.ndarray:
    return np.array([(image, int(found.user_id), found.score) for found in candidates], PAIR)


def _rank(own: str, found: Sequence[Candidate], probe: Probe, gallery: Gallery) -> int:
    """Those whom the search scored come first, by score, and then the rest in RELM's order. Ties count against."""
    scores = dict(found)
    if own in scores:
        return sum(other.score >= scores[own] for other in found)
    rest = [user_id for user_id in gallery.shortlist(probe.hidden[None], len(gallery)) if user_id not in scores]
    return len(scores) + 1 + rest.index(own)
