"""Identifying, verifying and comparing."""

from dataclasses import dataclass

from thenar import engine
from thenar.engine.reading import Showing, blaming, palm_in
from thenar.errors import ThenarError
from thenar.features.line_code import line_code
from thenar.imaging import acquisition
from thenar.imaging.acquisition import Capture, Inspection
from thenar.imaging.palm import Palm
from thenar.matching.comparer import Comparer
from thenar.matching.scale import VERIFY_THRESHOLD, identify_threshold
from thenar.matching.search import Candidate, search
from thenar.monitoring import stage
from thenar.service.pictures import Uploads, showings
from thenar.service.service import Service, gallery_for
from thenar.store import attempts, galleries, templates, users
from thenar.store.keys import Key
from thenar.store.store import Transaction


@dataclass(frozen=True)
class Search:
    gallery: str
    threshold: float
    matches: list[Candidate]


@dataclass(frozen=True)
class Verdict:
    gallery: str
    threshold: float
    score: float

    @property
    def match(self) -> bool:
        return self.score >= self.threshold


@dataclass(frozen=True)
class Camera:
    """How to read pictures that are not enrolled or searched for."""

    gallery: str
    capture: Capture
    bands: list[str]


def threshold_for(caller: Key, asked: float | None, default: float) -> float:
    floor = caller.min_threshold
    if floor is None:
        floor = 0.0 if caller.is_admin else default
    if asked is None:
        return max(default, floor)
    if asked < floor - 1e-9:  # 0.3 + 0.3 is to count as 0.6
        detail = f"This key may not use a threshold below {floor:.4g} here. Raise it, or leave it out."
        raise ThenarError("threshold_too_low", detail, min_threshold=floor)
    return asked


def identify(
    service: Service, caller: Key, uploads: Uploads, *, gallery: str | None, threshold: float | None, top_k: int
) -> Search:
    limit = service.settings.misses_per_minute
    with service.store.reading() as tx:
        target = gallery_for(tx, caller, gallery)
        if not caller.is_admin:
            attempts.check_misses(tx, caller, limit)
    extractor = service.extractor(target)
    (showing,) = showings(uploads, target.bands, exactly=1)
    index = service.cache.index(target)
    threshold = threshold_for(caller, threshold, identify_threshold(len(index)))
    palm = _palm_in(showing, target.capture)
    with stage("search"):
        matches = search(extractor.probe(palm), index, threshold, top_k)
    if not caller.is_admin:
        with service.store.reading() if matches else service.store.writing() as tx:
            if matches:
                attempts.check_misses(tx, caller, limit)
            else:
                attempts.count_miss(tx, caller, limit)
    return Search(target.name, threshold, matches)


def verify(
    service: Service, caller: Key, uploads: Uploads, *, gallery: str | None, user_id: str, threshold: float | None
) -> Verdict:
    with service.store.reading() as tx:
        target = gallery_for(tx, caller, gallery)
        users.get(tx, target, user_id)
    threshold = threshold_for(caller, threshold, VERIFY_THRESHOLD)
    (showing,) = showings(uploads, target.bands, exactly=1)
    palm = _palm_in(showing, target.capture)
    service.extractor(target)
    comparer = Comparer(line_code(palm))

    def judge(tx: Transaction) -> Verdict:
        own = templates.of_user(tx, galleries.reread(tx, target), user_id)
        with stage("compare"):
            return Verdict(target.name, threshold, comparer.score(own.lines))

    if caller.is_admin:
        with service.store.reading() as tx:
            return judge(tx)
    with service.store.writing() as tx:
        attempts.check_failures(tx, target, user_id)
        verdict = judge(tx)
        # A match at a lowered threshold is no failure, but must not buy more tries.
        if not verdict.match or verdict.score >= VERIFY_THRESHOLD:
            attempts.count_try(tx, target, user_id, failed=not verdict.match)
    return verdict


def compare(
    service: Service,
    caller: Key,
    uploads: Uploads,
    *,
    gallery: str | None,
    capture: Capture | None,
    threshold: float | None,
) -> Verdict:
    camera = _camera(service, caller, uploads, gallery, capture)
    threshold = threshold_for(caller, threshold, VERIFY_THRESHOLD)
    pair = [_palm_in(each, camera.capture, n) for n, each in enumerate(showings(uploads, camera.bands, exactly=2))]
    with stage("compare"):
        return Verdict(camera.gallery, threshold, engine.compare(*pair).score)


def inspect(
    service: Service, caller: Key, uploads: Uploads, *, gallery: str | None, capture: Capture | None
) -> tuple[Camera, Inspection]:
    camera = _camera(service, caller, uploads, gallery, capture)
    ((shot,),) = showings(uploads, camera.bands, exactly=1)
    with blaming(0), stage("acquire"):
        return camera, acquisition.inspect(shot, camera.capture)


def _palm_in(showing: Showing, capture: Capture, image: int = 0) -> Palm:
    with blaming(image), stage("acquire"):
        return palm_in(showing, capture)


def _camera(service: Service, caller: Key, uploads: Uploads, name: str | None, capture: Capture | None) -> Camera:
    with service.store.reading() as tx:
        named = name or caller.gallery
        gallery = gallery_for(tx, caller, name) if named else galleries.find(tx, galleries.DEFAULT)
    if gallery is None:
        return Camera(galleries.DEFAULT, capture or "hand", [])
    return Camera(gallery.name, capture or gallery.capture, [] if "image" in uploads else gallery.bands)
