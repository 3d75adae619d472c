"""A gallery in memory, with the service's rules and thresholds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from thenar.common.arrays import Codes, Floats
from thenar.common.images import Image
from thenar.engine import arguments, enrolment, names
from thenar.engine.advice import advice_unless
from thenar.engine.enrolment import Mode, Terms
from thenar.engine.palms import EnrolledPalm, KnownPalm, Placement, Sample, by_palm, hand_of
from thenar.engine.reading import Showing, blaming, check_band_count, palm_in, showing_of
from thenar.engine.showing import Look
from thenar.engine.verification import Verification
from thenar.errors import ThenarError
from thenar.features.extraction import Extractor, Probe
from thenar.features.line_code import Views
from thenar.features.methods import REGULARISATION, Method, MethodName
from thenar.imaging.acquisition import Capture
from thenar.imaging.crop import WHOLE_PICTURE
from thenar.imaging.palm import Palm
from thenar.imaging.refusals import wrong_capture
from thenar.matching.comparer import Comparer
from thenar.matching.scale import VERIFY_THRESHOLD, identify_threshold
from thenar.matching.search.candidates import Candidate, search
from thenar.matching.search.shortlist import Shortlist

_DRIFT = 0.15  # of the picture's size: how far merging a burst of ready crops may move their corners


@dataclass(frozen=True)
class Enrolment:
    user_id: str
    samples: int  # that the user now has
    added: int  # 0 for a retry
    palms: list[EnrolledPalm]


@dataclass(frozen=True)
class Identification:
    candidates: list[Candidate]  # the best users at or above the threshold, best first
    threshold: float
    advice: str | None = None  # after a miss, if the picture was too poor for a match

    @property
    def match(self) -> bool:
        return bool(self.candidates)

    @property
    def user_id(self) -> str | None:
        return self.candidates[0].user_id if self.candidates else None

    @property
    def score(self) -> float | None:
        return self.candidates[0].score if self.candidates else None

    def __bool__(self) -> bool:
        return self.match


class Gallery:
    """Users who are searched together. Wherever it takes an image, it takes a `Palm` too.

    `identify` and `verify` also take a `Judge`'s look, and then raise their threshold as that look asks.
    """

    def __init__(
        self,
        capture: Capture = "hand",
        *,
        method: MethodName | Method = "hog-sgf",
        bands: Sequence[str] = (),
        regularisation: float = REGULARISATION,
    ) -> None:
        arguments.check_choice("capture", capture, Capture)
        arguments.check_bands(bands)
        if not isinstance(method, Method):
            arguments.check_choice("method", method, MethodName)
        self.capture, self.bands = capture, list(bands)
        self._extractor = Extractor(method)
        self._shortlist = Shortlist(regularisation)
        self._users: dict[str, dict[str, list[Probe]]] = {}  # the samples of each palm, by its id
        self._lines: dict[str, Codes] = {}  # of all a user's samples, stacked once and not for each search

    def __len__(self) -> int:
        return len(self._users)

    def __contains__(self, user_id: object) -> bool:
        return isinstance(user_id, str) and names.normalised(user_id) in self._users

    def enroll(
        self,
        user_id: str,
        *images: Image | Palm,
        append: bool = False,
        replace: bool = False,
        other_hand: bool = False,
        force: bool = False,
    ) -> Enrolment:
        """Enrol all the images or none. `other_hand` adds a second palm. `force` skips the checks of whose it is."""
        arguments.check_flags(append=append, replace=replace, other_hand=other_hand, force=force)
        if append and replace:
            raise ThenarError("invalid_request", "Use append or replace, not both.")
        user_id = names.new_id(user_id)
        mode: Mode = "append" if append else "replace" if replace else "enroll"
        terms = Terms(user_id, mode, other_hand, force)
        kept = self.samples(user_id) if append or (user_id in self and not replace) else []
        showings = [self._checked(image, position) for position, image in enumerate(images)]
        offered = enrolment.samples_of(enrolment.palms_in(showings, self.capture), self._extractor)
        if new := enrolment.new_among(offered, [sample.palm for sample in kept], terms):
            placements = self._place(new, self._known(user_id) if kept else [], terms)
            if replace and user_id in self:
                self.delete(user_id)
            self.add(user_id, placements)
        return Enrolment(user_id, len(kept) + len(new), len(new), self.palms(user_id))

    def identify(self, image: Image | Palm | Look, *, threshold: float | None = None, top_k: int = 1) -> Identification:
        """Find whose palm this is. The default threshold rises with the gallery."""
        arguments.check_top_k(top_k)
        palm, threshold = self._tried(image, identify_threshold(len(self)) if threshold is None else threshold)
        found = search(self._extractor.probe(palm), self, threshold, top_k)
        return Identification(found, threshold, advice_unless(bool(found), palm))

    def verify(self, user_id: str, image: Image | Palm | Look, *, threshold: float | None = None) -> Verification:
        """Check that a palm is this user's."""
        own = self.lines(user_id)
        palm, threshold = self._tried(image, VERIFY_THRESHOLD if threshold is None else threshold)
        score = Comparer(Views.of(palm)).score(own)
        return Verification(score, threshold, advice=advice_unless(score >= threshold, palm))

    def delete(self, user_id: str) -> None:
        self._own(user_id)
        del self._users[names.normalised(user_id)], self._lines[names.normalised(user_id)]
        self._shortlist.remove(names.normalised(user_id))

    def palms(self, user_id: str) -> list[EnrolledPalm]:
        return [EnrolledPalm(palm.id, palm.hand, len(palm.lines)) for palm in self._known(user_id)]

    def samples(self, user_id: str) -> list[Probe]:
        return [sample for samples in self._own(user_id).values() for sample in samples]

    def probe(self, image: Image | Palm) -> Probe:
        """The palm with this gallery's features."""
        return self._extractor.probe(self._read(image))

    def shortlist(self, hidden: Floats, k: int) -> list[str]:
        return self._shortlist.best(hidden, k)

    def candidates(self, hidden: Floats, k: int) -> dict[str, Codes]:
        return {user_id: self._lines[user_id] for user_id in self.shortlist(hidden, k)}

    def lines(self, user_id: str) -> Codes:
        self._own(user_id)
        return self._lines[names.normalised(user_id)]

    def add(self, user_id: str, placements: Iterable[Placement]) -> None:
        """File samples as they are, with none of enrolment's checks."""
        own = self._users.setdefault(user_id, {})
        for placement in placements:
            own.setdefault(placement.palm_id, []).extend(placement.samples)
            hidden = np.stack([sample.hidden for sample in placement.samples])
            self._shortlist.add(user_id, hidden, palm=placement.palm_id)
        self._lines[user_id] = np.stack([sample.lines for samples in own.values() for sample in samples])

    def _tried(self, image: Image | Palm | Look, threshold: float) -> tuple[Palm, float]:
        arguments.check_threshold(threshold)
        if isinstance(image, Look):
            return self._read(image.palm), image.threshold(threshold)
        return self._read(image), threshold

    def _read(self, image: Image | Palm) -> Palm:
        checked = self._checked(image, 0)
        return checked if isinstance(checked, Palm) else palm_in(checked, self.capture)

    def _checked(self, image: Image | Palm, position: int) -> Showing | Palm:
        """A palm is refused where its picture would have been: for other bands, or another capture."""
        if not isinstance(image, Palm):
            return showing_of(image, self.bands)
        check_band_count(image, len(self.bands) or 1)
        if np.allclose(image.place, WHOLE_PICTURE, atol=_DRIFT) != (self.capture == "roi"):
            with blaming(position):
                raise wrong_capture(self.capture)
        return image

    def _own(self, user_id: str) -> dict[str, list[Probe]]:
        if user_id not in self:
            names.checked_id(user_id)
            raise ThenarError("unknown_user", f"The gallery has no user {user_id!r}. Check the id, or enrol it.")
        return self._users[names.normalised(user_id)]

    def _known(self, user_id: str) -> list[KnownPalm]:
        return [
            KnownPalm(palm_id, hand_of(each.palm for each in samples), np.stack([each.lines for each in samples]))
            for palm_id, samples in self._own(user_id).items()
        ]

    def _place(self, new: list[Sample], known: list[KnownPalm], terms: Terms) -> list[Placement]:
        groups = by_palm(new)
        if not terms.force:
            others = {other: self.lines(other) for other in enrolment.suspects(self, terms.user_id, groups)}
            enrolment.check_nobody_has(new, others, known, len(self))
        return enrolment.place(groups, known, terms)
