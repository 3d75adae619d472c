"""What the API answers. The Python client returns these very classes, so this module imports only pydantic."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

Item = TypeVar("Item")

_CORNERS = [[212.0, 198.5], [388.2, 210.1], [376.6, 386.3], [200.4, 374.7]]
# Few tools read the `prefixItems` with which a tuple would be described.
_PAIR = WithJsonSchema({"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2})

Role = Annotated[
    Literal["match", "enroll", "admin", "monitor"], Field(description="Each role may do what those before it may.")
]
GalleryName = Annotated[str, Field(description="The gallery that the request was about.", examples=["default"])]
UserId = Annotated[str, Field(description="The user's id, in Unicode NFC.", examples=["alice"])]
KeyId = Annotated[str, Field(description="The key's public id.", examples=["3f9c1a7e5b2d4c68"])]
TiedGallery = Annotated[str | None, Field(description="The only gallery that the key may use.", examples=["door"])]
MinThreshold = Annotated[float | None, Field(description="The lowest threshold that it may use.", examples=[None])]
Matched = Annotated[bool, Field(description="Whether the score reached the threshold.", examples=[True])]
Score = Annotated[float, Field(description="Another palm reaches t at most once in 10^(10 t) tries.", examples=[0.83])]
Threshold = Annotated[float, Field(description="The threshold that was used.", examples=[0.5])]
Quality = Annotated[float, Field(description="From 0 to 1.", examples=[0.9])]
Corners = Annotated[
    list[Annotated[tuple[float, float], _PAIR]],
    Field(description="The crop's four [x, y] corners in the picture.", examples=[_CORNERS]),
]
Time = Annotated[datetime, Field(examples=["2026-03-01T09:30:00Z"])]


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, frozen=True)


class EnrolledImage(Answer):
    quality: Quality
    roi: Corners


class Enrolment(Answer):
    user_id: UserId
    gallery: GalleryName
    samples: int = Field(description="How many samples the user now has.", examples=[3])
    added: int = Field(description="How many of them this request added: 0 for a retry.", examples=[3])
    images: list[EnrolledImage] = Field(description="One for each image, in the order sent.")


class Candidate(Answer):
    user_id: UserId
    score: Score


class Identification(Answer):
    match: Matched
    user_id: UserId | None
    score: Score | None
    threshold: Threshold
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


class Inspection(Answer):
    usable: bool = Field(description="Whether the other routes would take this picture.", examples=[False])
    code: str | None = Field(description="The error that they would give.", examples=["too_dark"])
    advice: str | None = Field(description="What the person should change.", examples=["Add some light."])
    quality: Quality | None
    roi: Corners | None
    size: Annotated[tuple[int, int], _PAIR] = Field(
        description="Width and height of the upright picture.", examples=[[640, 480]]
    )
    preview: str | None = Field(description="The palm crop, as a URL.", examples=["data:image/png;base64,iVBOR..."])
    capture: str = Field(description="How the picture was read.", examples=["hand"])
    gallery: GalleryName

    def __bool__(self) -> bool:
        return self.usable


class User(Answer):
    user_id: UserId
    gallery: GalleryName
    samples: int = Field(description="How many samples are stored.", examples=[3])
    created_at: Time
    updated_at: Time


class GalleryKind(Answer):
    name: str = Field(description="The gallery's name.", examples=["door"])
    capture: str = Field(description="`hand` or `roi`.", examples=["hand"])
    method: str = Field(description="`hog-sgf` or `haar-hog-bsif`.", examples=["hog-sgf"])
    bands: list[str] = Field(description="Empty unless the gallery is multispectral.", examples=[[]])


class Gallery(GalleryKind):
    users: int = Field(description="How many users it has.", examples=[120])
    samples: int = Field(description="How many samples they have in all.", examples=[360])
    created_at: Time


class Key(Answer):
    id: KeyId
    role: Role
    gallery: TiedGallery
    min_threshold: MinThreshold
    name: str | None = Field(description="What the key is for.", examples=["Front door"])
    live: bool = Field(description="Whether it needs a burst in which a hand opens.", examples=[False])
    created_at: Time


class NewKey(Key):
    key: str = Field(description="The key itself, which is never shown again.", examples=["thenar_..."], repr=False)


class Identity(Answer):
    key_id: KeyId
    role: Role
    gallery: TiedGallery
    min_threshold: MinThreshold
    name: str | None = Field(description="What the key is for.", examples=["Front door"])
    live: bool = Field(description="Whether it needs a burst in which a hand opens.", examples=[False])
    galleries: list[GalleryKind] = Field(description="The galleries that the key may use.")


class AuditEntry(Answer):
    id: int = Field(description="Rises with time.", examples=[17])
    at: Time
    key_id: KeyId | None = Field(description="Who made the change. Null for the service itself and its commands.")
    request_id: str | None = Field(description="As in the log and `X-Request-ID`.", examples=["b1946ac92492d234"])
    action: str = Field(description="What was done.", examples=["user.enroll"])
    gallery: GalleryName | None
    user_id: UserId | None
    details: dict[str, Any] = Field(description="Depends on the action.", examples=[{"samples": 3, "force": False}])


class Page(Answer, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `after` of the following page, or null on the last.", examples=[None])


class UserPage(Page[User]):
    gallery: GalleryName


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
    retry_after: int | None = Field(default=None, description="Seconds, as in `Retry-After`.", examples=[None])
