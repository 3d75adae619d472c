"""One try at being recognised, on a route or on the stream.

Making an attempt checks all that needs no palm. `compare` leaves no trace, so a showing may be looked at several
times. `conclude` and `refuse` count the try and record it, and only their outcome may be told to the caller.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from thenar.engine.verification import Verification
from thenar.errors import ThenarError
from thenar.features.line_code import Views
from thenar.imaging.palm import Palm
from thenar.matching.comparer import Comparer
from thenar.matching.scale import VERIFY_THRESHOLD, identify_threshold
from thenar.matching.search.candidates import Candidate, search
from thenar.operation.monitoring import stage
from thenar.service.recognition import admission, guessing
from thenar.service.recognition.admission import Admission
from thenar.service.service import Service, gallery_for
from thenar.store.galleries import galleries
from thenar.store.galleries.galleries import StoredGallery
from thenar.store.keys.attempts import pause_of
from thenar.store.keys.keys import ApiKey
from thenar.store.people import templates, users
from thenar.store.records.events import Route

_MOST_COMPARISONS = 8
_NOT_LIVING = ("not_live", "challenge_failed")


@dataclass(frozen=True)
class Recognition:
    """How an attempt ended."""

    route: Route
    gallery: str
    threshold: float
    admission: Admission
    compared: Candidate | None  # the best match of a search, or the claim of a verification
    advice: ThenarError | None  # what to change, if the picture was too poor to expect a match


def threshold_for(caller: ApiKey, asked: float | None, default: float) -> float:
    floor = caller.min_threshold
    if floor is None:
        floor = 0.0 if caller.is_admin else default
    if asked is None:
        return max(default, floor)
    if asked < floor - 1e-9:  # 0.3 + 0.3 is to count as 0.6
        detail = f"This key may not use a threshold below {floor:.4g} here. Raise it, or leave it out."
        raise ThenarError("threshold_too_low", detail, min_threshold=floor)
    return asked


@dataclass
class RecognitionAttempt(ABC):
    """What identifying and verifying share. It is true if the palm that was last compared reaches the threshold."""

    route: ClassVar[Route]

    service: Service
    caller: ApiKey
    gallery: StoredGallery  # at the revision that is compared
    threshold: float
    candidates: Sequence[Candidate] = ()  # best first

    def __bool__(self) -> bool:
        return bool(self.candidates) and self.candidates[0].score >= self.threshold

    def compare(self, palm: Palm, discount: float = 0) -> None:
        """`discount` is taken off each score, for the further chances that several looks give a stranger."""
        self._compared = palm, discount
        self.candidates = [Candidate(user, max(score - discount, 0)) for user, score in self._scores(palm, discount)]

    def conclude(self, advice: ThenarError | None) -> Recognition:
        decided = self._settled_admission()
        admission.note(self.service, self.caller, self.gallery, self.route, decided)
        best, is_miss = next(iter(self.candidates), None), decided.outcome == "no_match"
        return Recognition(self.route, self.gallery.name, self.threshold, decided, best, advice if is_miss else None)

    def refuse(self, refusal: ThenarError) -> None:
        """Record a refusal by the check for a living hand. A failed challenge was a guess, and counts as one."""
        if refusal.code == "challenge_failed":
            self._count_failure()
        if refusal.code in _NOT_LIVING:
            admission.note(self.service, self.caller, self.gallery, self.route, self._not_living())

    def _settled_admission(self) -> Admission:
        """A member who is renamed or enrolled anew at this very moment is no stranger, so look again."""
        for _ in range(_MOST_COMPARISONS):
            if decided := self._counted_admission():
                return decided
            self._catch_up()
            self.compare(*self._compared)
        raise ThenarError("busy", "This user keeps being changed. Try again shortly.")

    def _catch_up(self) -> None:
        with self.service.store.reading_latest() as tx:
            self.gallery = galleries.reread(tx, self.gallery)

    def _not_living(self) -> Admission:
        return Admission("not_live")

    @abstractmethod
    def _scores(self, palm: Palm, discount: float) -> Sequence[Candidate]: ...

    @abstractmethod
    def _counted_admission(self) -> Admission | None: ...

    @abstractmethod
    def _count_failure(self) -> None: ...


class IdentifyAttempt(RecognitionAttempt):
    route = "identify"

    def __init__(
        self, service: Service, caller: ApiKey, *, gallery: str | None, threshold: float | None, top_k: int
    ) -> None:
        with service.store.reading_latest() as tx:
            target = gallery_for(tx, caller, gallery)
            self._misses = service.guessing.misses(tx, caller)
        self._extractor = service.extractor(target)
        self._index = service.cache.index(target)
        self._usual = threshold_for(caller, threshold, identify_threshold(len(self._index)))
        self._top_k = top_k
        threshold = service.guessing.threshold_after(caller, self._misses, self._usual)
        super().__init__(service, caller, target, threshold)

    def _scores(self, palm: Palm, discount: float) -> Sequence[Candidate]:
        with stage("search"):
            return search(self._extractor.probe(palm), self._index, self.threshold + discount, self._top_k)

    def _catch_up(self) -> None:
        super()._catch_up()
        self._index = self.service.cache.index(self.gallery)

    def _counted_admission(self) -> Admission | None:
        if self.candidates:
            with self.service.store.reading_latest() as tx:
                is_clear = self.candidates[0].score >= guessing.raised(self._usual)
                if not is_clear:  # parallel tries may have reached the limit meanwhile
                    self._misses = self.service.guessing.misses(tx, self.caller)
                if is_clear or self._misses < self.service.guessing.limit:
                    return admission.decide(tx, self._index.gallery, self.candidates, self.threshold)
        self._count_failure()
        return Admission()

    def _count_failure(self) -> None:
        self.service.guessing.count_miss(self.caller, earlier=self._misses)


class VerifyAttempt(RecognitionAttempt):
    route = "verify"

    def __init__(
        self, service: Service, caller: ApiKey, *, gallery: str | None, threshold: float | None, user_id: str
    ) -> None:
        with service.store.reading_latest() as tx:
            target = gallery_for(tx, caller, gallery)
            self.claimed = users.get(tx, target, user_id)
        threshold = threshold_for(caller, threshold, VERIFY_THRESHOLD)
        super().__init__(service, caller, target, threshold)

    def _scores(self, palm: Palm, discount: float) -> Sequence[Candidate]:
        user_id = self.claimed.user_id
        self.service.extractor(self.gallery)
        with self.service.store.reading() as tx:
            self.gallery = galleries.reread(tx, self.gallery)
            if users.get(tx, self.gallery, user_id).person_id != self.claimed.person_id:
                raise ThenarError("busy", f"The id {user_id!r} has just passed to another user. Try again.")
            if not self.caller.is_admin and (pause := pause_of(tx, self.gallery, user_id, hold=False)):
                raise pause  # before any score, or a showing that ends early would give a match away
            own = templates.of_user(tx, self.gallery, user_id)
        with stage("compare"):
            return [Candidate(user_id, Comparer(Views.of(palm)).score(own.lines))]

    def _not_living(self) -> Admission:
        return Admission("not_live", self.claimed)

    def _counted_admission(self) -> Admission | None:
        self._count(self.candidates[0].score)
        with self.service.store.reading_latest() as tx:
            return admission.decide(tx, self.gallery, self.candidates, self.threshold)

    def _count_failure(self) -> None:
        self._count(-1)

    def _count(self, score: float) -> None:
        if not self.caller.is_admin:
            self.service.guessing.count_claim(self.gallery, self.claimed, Verification(score, self.threshold))
