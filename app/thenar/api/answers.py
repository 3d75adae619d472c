"""What the API answers. The Python client returns these very classes, so it imports nothing of the service."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from thenar.common.times import moment_of

Item = TypeVar("Item")

_CORNERS = [[212.0, 198.5], [388.2, 210.1], [376.6, 386.3], [200.4, 374.7]]
# Few tools read the `prefixItems` with which a tuple would be described.
_PAIR = WithJsonSchema({"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2})


def _moment(value: object) -> object:
    """Pydantic would take the seconds of a far year for milliseconds."""
    return moment_of(value) if isinstance(value, float) else value


# The examples tell one story: alice has enrolled one picture in the gallery `default`, and has not come back yet.
Role = Annotated[
    Literal["match", "enroll", "admin", "auditor", "monitor"],
    Field(description="What the key may do.", examples=["match"]),
]
GalleryName = Annotated[str, Field(description="The gallery that the request was about.", examples=["default"])]
UserId = Annotated[str, Field(description="The user's id, in Unicode NFC.", examples=["alice"])]
PersonId = Annotated[
    str, Field(description="It outlives renames and moves.", examples=["5d41402abc4b2a76b9719d911017c592"])
]
KeyId = Annotated[str, Field(description="The key's public id.", examples=["3f9c1a7e5b2d4c68"])]
KeyName = Annotated[str | None, Field(description="What the key is for.", examples=["Front door"])]
PalmId = Annotated[str, Field(description="It stays when the user is renamed or moved.", examples=["9b1deb4d3b7d4bad"])]
Hand = Annotated[
    Literal["left", "right"] | None,
    Field(description="As it looks in the picture. Null where that does not tell.", examples=["right"]),
]
Outcome = Literal["match", "no_match", "suspended", "expired", "not_live"]
Matched = Annotated[bool, Field(description="Whether to admit the person.", examples=[True])]
Reason = Annotated[
    Literal["suspended", "expired"] | None,
    Field(description="Why a palm that was recognised does not match.", examples=[None]),
]
Attributes = Annotated[dict[str, Any], Field(description="What has been noted about the user.", examples=[{}])]
Advice = Annotated[
    str | None,
    Field(description="After a miss, what to change if the picture was too poor to expect a match.", examples=[None]),
]
Score = Annotated[float, Field(description="Another palm reaches t at most once in 10^(10 t) tries.", examples=[0.83])]
Threshold = Annotated[float, Field(description="The threshold that was used.", examples=[0.5])]
Quality = Annotated[float, Field(description="From 0 to 1.", examples=[0.9])]
Corners = Annotated[
    list[Annotated[tuple[float, float], _PAIR]],
    Field(description="The palm square's four [x, y] corners in the picture.", examples=[_CORNERS]),
]
Time = Annotated[datetime, BeforeValidator(_moment), Field(examples=["2026-03-01T09:30:00Z"])]
Picture = Annotated[str, Field(description="A grey PNG file, as a URL.", examples=["data:image/png;base64,iVBOR..."])]


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, frozen=True, defer_build=True)


class Palm(Answer):
    id: PalmId
    hand: Hand
    samples: int = Field(description="How many samples it has.", examples=[1])


class User(Answer):
    user_id: UserId
    person_id: PersonId
    gallery: GalleryName
    samples: int = Field(description="How many samples are stored.", examples=[1])
    palms: list[Palm] = Field(description="The oldest first.")
    attributes: Attributes
    suspended_until: Time | None = Field(description="Their palms do not match before this time.", examples=[None])
    valid_until: Time | None = Field(description="Their palms do not match from this time on.", examples=[None])
    last_matched_at: Time | None = Field(description="Known only where the gallery records matches.", examples=[None])
    created_at: Time
    updated_at: Time
    etag: str = Field(description="For `If-Match`, in quotes.", examples=["7d793037a0760186574b0282f2f435e7"])


class EnrolledImage(Answer):
    quality: Quality
    hand: Hand
    roi: Corners


class Enrolment(User):
    added: int = Field(description="How many samples this request added: 0 for a retry.", examples=[1])
    images: list[EnrolledImage] = Field(description="One for each image, in the order sent, or one for a burst.")


class Candidate(Answer):
    user_id: UserId
    score: Score


class Identification(Answer):
    match: Matched
    user_id: UserId | None
    score: Score | None
    threshold: Threshold
    reason: Reason
    advice: Advice
    attributes: Attributes | None
    candidates: list[Candidate] = Field(description="The best `top_k` users at or above the threshold, best first.")
    gallery: GalleryName

    def __bool__(self) -> bool:
        return self.match


class Comparison(Answer):
    match: Matched
    score: Score
    threshold: Threshold
    gallery: GalleryName

    def __bool__(self) -> bool:
        """Or `if client.verify(...)` would admit a stranger."""
        return self.match


class Verification(Comparison):
    user_id: UserId
    reason: Reason
    advice: Advice
    attributes: Attributes | None


class Inspection(Answer):
    usable: bool = Field(description="Whether /identify and /verify would take this picture.", examples=[True])
    fit_to_enroll: bool = Field(description="Whether /enroll would, which asks for more.", examples=[True])
    code: str | None = Field(description="Why it is unusable, or not fit to enrol.", examples=[None, "too_dark"])
    advice: str | None = Field(description="What the person should change.", examples=[None, "Add some light."])
    quality: Quality | None
    hand: Hand
    fingers: int | None = Field(description="How many are raised, the thumb included.", examples=[5])
    roi: Corners | None
    size: Annotated[tuple[int, int], _PAIR] = Field(
        description="Width and height of the upright picture.", examples=[[640, 480]]
    )
    preview: Picture | None = Field(description="The palm crop, as a URL.")
    capture: str = Field(description="How the picture was read.", examples=["hand"])
    gallery: GalleryName

    def __bool__(self) -> bool:
        return self.usable


class Holder(Answer):
    gallery: str = Field(description="The gallery that they are in.", examples=["default"])
    user_id: UserId


class Elsewhere(Answer):
    also_in: list[Holder] = Field(
        description="Users of other galleries who have the same palm. A tied key is told of none.", examples=[[]]
    )
    not_searched: int = Field(description="How many galleries were left out, for lack of time.", examples=[0])


class Erasure(Elsewhere):
    gallery: GalleryName
    erased: list[str] = Field(description="The users who were erased.", examples=[["alice"]])
    unknown: list[str] = Field(description="The ids that the gallery did not have.", examples=[["bob"]])
    kept: list[str] = Field(description="Those who have come since `unused_since`.", examples=[[]])


class NamedKey(Answer):
    id: KeyId
    name: KeyName
    role: Role


class GalleryKind(Answer):
    name: str = Field(description="The gallery's name.", examples=["default"])
    capture: str = Field(description="`hand` or `roi`.", examples=["hand"])
    method: str = Field(description="`hog-sgf` or `haar-hog-bsif`.", examples=["hog-sgf"])
    bands: list[str] = Field(description="Empty unless the gallery is multispectral.", examples=[[]])


class Gallery(GalleryKind):
    name: str = Field(description="The gallery's name.", examples=["door"])
    users: int = Field(description="How many users it has.", examples=[0])
    samples: int = Field(description="How many samples they have in all.", examples=[0])
    keep_events_days: int | None = Field(description="Null where no events are recorded.", examples=[90])
    erase_unused_after_days: int | None = Field(description="Null where nobody is erased for disuse.", examples=[None])
    recording_since: Time | None = Field(description="Since when it has recorded matches without a break.")
    events: int = Field(description="How many events it holds.", examples=[0])
    events_of_others: int = Field(description="Those of people who moved out, which outlive it.", examples=[0])
    keys: list[NamedKey] = Field(description="The keys that are tied to it, and end with it.", examples=[[]])
    created_at: Time


class KeyTerms(Answer):
    name: KeyName
    role: Role
    gallery: str | None = Field(description="The only gallery that the key may use.", examples=["default"])
    live: bool = Field(description="Whether it needs a burst in which a hand is seen to open.", examples=[False])
    challenge: bool = Field(description="Whether it matches and enrols only on the stream.", examples=[False])
    min_threshold: float | None = Field(description="The lowest threshold that it may use.", examples=[None])
    expires_at: Time | None = Field(description="When it stops working.", examples=[None])


class Key(KeyTerms):
    id: KeyId
    created_at: Time
    last_seen_at: Time | None = Field(description="When it was last used, to a few seconds.", examples=[None])


class NewKey(Key):
    key: str = Field(description="The key itself, which is never shown again.", examples=["thenar_..."], repr=False)


class Identity(KeyTerms):
    key_id: KeyId
    galleries: list[GalleryKind] = Field(description="The galleries that the key may use.")


class Event(Answer):
    id: int = Field(description="Rises in the order of recording.", examples=[177235740012345])
    at: Time
    gallery: GalleryName = Field(description="Where it happened.")
    user_id: UserId | None = Field(
        description="Who was recognised or claimed, by their present id. Null for a stranger."
    )
    user_gallery: GalleryName | None = Field(description="Where they have it. A tied key gets neither, once they move.")
    person_id: PersonId | None
    route: Literal["identify", "verify"] = Field(description="What was asked.", examples=["identify"])
    outcome: Outcome = Field(description="What was answered.", examples=["match"])
    score: Score | None
    key_id: KeyId
    key_name: KeyName


class AuditEntry(Answer):
    id: int = Field(description="Rises in the order of the changes.", examples=[177235740012345])
    at: Time
    key_id: KeyId | None = Field(description="Who made the change. Null for the service itself and its commands.")
    key_name: KeyName = Field(examples=["Reception"])
    request_id: str | None = Field(description="As in the log and `X-Request-ID`.", examples=["b1946ac92492d234"])
    action: str = Field(
        description="What was done. `user.` enroll, append, other_hand, replace, duplicate, rename, move, describe, "
        "suspend, resume, validity, export, delete, revive or read. `gallery.` create, change, delete, rebuild, export "
        "or restore. `link.` create, consent, end or revoke. `key.` create or revoke. `webhook.` create or delete. "
        "`backup.` create or restore. `palm.delete`, `secret.rotate` or `ledger.apply`.",
        examples=["user.enroll"],
    )
    gallery: GalleryName | None
    user_id: UserId | None = Field(description="Their id at the time.")
    person_id: PersonId | None
    current: Holder | None = Field(description="Where that person is now, unless erased or beyond the key's gallery.")
    details: dict[str, Any] = Field(description="Depends on the action.", examples=[{"samples": 1, "force": False}])


class StoredSample(Answer):
    palm: PalmId
    hand: Hand
    quality: Quality
    sha256: str = Field(description="A hash of the upload, by which a retry is known.", examples=["9f86d081884c..."])
    place: list[Annotated[tuple[float, float], _PAIR]] = Field(
        description="The palm square's four [x, y] corners, as shares of the picture's width and height.",
        examples=[[[0.33, 0.41], [0.61, 0.44], [0.59, 0.8], [0.31, 0.78]]],
    )
    crops: list[Picture] | None = Field(description="One for each band, if asked for.", examples=[None])


class UserExport(User, Elsewhere):
    exported_at: Time
    failed_verifications: int = Field(description="In a row, since the last match.", examples=[0])
    stored_samples: list[StoredSample] = Field(description="The oldest first.")
    events: list[Event] = Field(description="The oldest first.", examples=[[]])
    audit: list[AuditEntry] = Field(description="Under every id that they have had, the oldest first.")


class Duplicate(Answer):
    first: UserId
    second: UserId = Field(examples=["alice.smith"])
    score: Score


class Page(Answer, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `after` of the following page, or null on the last.", examples=[None])


class UserPage(Page[User]):
    gallery: GalleryName


class EventPage(Page[Event]):
    gallery: GalleryName | None = Field(description="Null if a `person_id` was followed through all.")


class DuplicatePage(Page[Duplicate]):
    gallery: GalleryName
    threshold: Threshold
    users: int = Field(description="How many users the gallery has.", examples=[2])
    checked: int = Field(description="How many of them were checked for this page.", examples=[2])


class LinkResult(Answer):
    """A link's last showing."""

    code: str | None = Field(default=None, description="What was refused, or should change.", examples=[None])
    match: Matched | None = None
    score: Score | None = None
    threshold: Threshold | None = None
    reason: Reason = None
    person_id: PersonId | None = Field(default=None, description="Who was enrolled.")


class LinkState(Answer):
    purpose: Literal["enroll", "verify"] = Field(description="What it is for.", examples=["enroll"])
    status: Literal["open", "succeeded", "failed", "expired", "revoked"] = Field(examples=["open"])
    live: bool = Field(description="Whether the hand must be seen to move.", examples=[True])
    challenge: bool = Field(description="Whether poses are asked for.", examples=[True])
    tries_left: int = Field(description="How many more showings may fail.", examples=[3])
    expires_at: Time


class Link(LinkState):
    id: str = Field(description="For its maker. It opens nothing.", examples=["c81e728d9d4c2f636f067f89"])
    user_id: UserId = Field(examples=["bob"])
    gallery: GalleryName
    result: LinkResult | None = Field(description="Null until a showing has ended.", examples=[None])


class NewLink(Link):
    url: str = Field(description="The page for the person.", examples=["https://palms.example/link#..."], repr=False)
    token: str = Field(description="The secret in `url`, for a page of your own.", examples=["..."], repr=False)
    qr_code: str | None = Field(description="An SVG file as a URL, if asked for.", examples=[None], repr=False)


class LinkPage(LinkState):
    """What a link's holder is told."""

    name: str | None  # from the attributes that the link brings
    consent: str | None
    return_url: str | None
    other_hand: bool
    keep_events: bool


class StreamAnswer(Answer):
    """The answer to one message on /stream. An error adds its other fields, such as `field` and `retry_after`."""

    model_config = ConfigDict(extra="allow")

    state: Literal["waiting", "guiding", "reading", "done", "error"]
    code: str | None
    advice: str | None
    ask: int | None
    progress: float
    roi: Corners | None
    showing: int
    result: dict[str, Any] | None
    link: LinkPage | None


class WebhookFailure(Answer):
    at: Time
    cause: str = Field(description="It holds nothing of the reply but its status.", examples=["... HTTP 500."])


class Webhook(Answer):
    id: str = Field(description="The webhook's id.", examples=["5e884898da280471"])
    url: str = Field(description="Where news is posted.", examples=["http://127.0.0.1:8123/api/webhook/palms"])
    gallery: str | None = Field(description="The only gallery that it hears of.", examples=[None])
    types: list[str] = Field(description="What it hears of.", examples=[["palm.matched"]])
    created_at: Time
    backlog: int = Field(description="How many messages it has yet to take.", examples=[0])
    last_failure: WebhookFailure | None = Field(description="It stays after a success.", examples=[None])


class NewWebhook(Webhook):
    secret: str = Field(description="For checking signatures. Never shown again.", examples=["whsec_..."], repr=False)


class Health(Answer):
    status: str = Field(description="Always `ok`: a failure is an error.", examples=["ok"])


class Problem(Answer):
    """An error, as RFC 9457 describes it."""

    model_config = ConfigDict(extra="allow")

    type: str = Field(default="about:blank", examples=["about:blank"])
    title: str = Field(description="The name of the HTTP status.", examples=["Unprocessable Content"])
    status: int = Field(examples=[422])
    code: str = Field(description="Stable: branch on this.", examples=["no_hand"])
    detail: str = Field(description="What went wrong and what to do.", examples=["Show one open palm to the camera."])
    request_id: str | None = Field(default=None, description="As in the log.", examples=["b1946ac92492d234"])
    image: int | None = Field(default=None, description="Position of the image at fault, from 0.", examples=[0])
    field: str | None = Field(default=None, description="The field at fault.", examples=[None])
    user_id: str | None = Field(default=None, description="Whose palm it is; told to admins only.", examples=[None])
    reason: str | None = Field(default=None, description="Which kind of `different_palms`.", examples=[None])
    retry_after: int | None = Field(default=None, description="Seconds, as in `Retry-After`.", examples=[None])
