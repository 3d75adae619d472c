"""What the API takes. Each form gathers one route's path, query and body, and refuses any other field."""

import unicodedata
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PrivateAttr, field_validator, model_validator

from thenar.engine.enrolment import MAX_IMAGES, Mode
from thenar.features.methods import MAX_BANDS, MethodName
from thenar.imaging.acquisition import Capture
from thenar.service.pictures import Uploads
from thenar.store.keys import Role

LONGEST_ID = 128


def _printable(text: str) -> str:
    text = unicodedata.normalize("NFC", text)
    if not text.isprintable() or len(text) > LONGEST_ID:
        raise ValueError(f"use at most {LONGEST_ID} printable characters")
    return text


def _user_id(text: str) -> str:
    if not text or text != text.strip():
        raise ValueError("an id may not be empty, nor begin or end with a space")
    if {".", ".."} & set(text.split("/")):
        raise ValueError("an id may not have . or .. between slashes, since no URL could name it")
    return text


Text = Annotated[str, AfterValidator(_printable)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=64)]
Fraction = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
UserId = Annotated[
    Text,
    AfterValidator(_user_id),
    Field(description=f"1 to {LONGEST_ID} printable characters, compared in Unicode NFC.", examples=["alice"]),
]
GalleryField = Annotated[
    Name | None,
    Field(description="By default `default`, or the gallery that the key is tied to.", examples=["default"]),
]
ThresholdField = Annotated[
    Fraction | None, Field(description="Most keys may only raise it above the default.", examples=[0.6])
]
CaptureField = Annotated[Capture | None, Field(description="By default the gallery's.", examples=["hand"])]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid")

    body: ClassVar[Literal["multipart", "json"] | None] = None
    images: ClassVar[tuple[int, int]] = (0, 0)  # the fewest and the most
    takes_bursts: ClassVar[bool] = False

    _uploads: Uploads = PrivateAttr(default_factory=dict)

    @property
    def uploads(self) -> Uploads:
        return self._uploads

    def with_uploads(self, uploads: Uploads) -> Self:
        self._uploads = uploads
        return self


class Pictures(Form):
    body = "multipart"
    images = (1, 1)

    gallery: GalleryField = None


class Enroll(Pictures):
    images = (1, MAX_IMAGES)
    takes_bursts = True

    user_id: UserId
    append: bool = Field(default=False, description="Add samples of the same palm to an existing user.")
    replace: bool = Field(default=False, description="Swap all the user's samples for these. Admins only.")
    force: bool = Field(default=False, description="Skip the checks of whose palm it is. Admins only; audited.")

    @model_validator(mode="after")
    def _one_mode(self) -> Self:
        if self.append and self.replace:
            raise ValueError("use append or replace, not both")
        return self

    @property
    def mode(self) -> Mode:
        return "append" if self.append else "replace" if self.replace else "enroll"


class Identify(Pictures):
    takes_bursts = True

    threshold: ThresholdField = None
    top_k: int = Field(default=1, ge=1, le=100, description="The most candidates to list.")


class Verify(Pictures):
    takes_bursts = True

    user_id: UserId
    threshold: ThresholdField = None


class Inspect(Pictures):
    capture: CaptureField = None


class Compare(Inspect):
    images = (2, 2)

    threshold: ThresholdField = None


class Paging(Form):
    limit: int = Field(default=100, ge=1, le=1000, description="The most items on a page.")
    after: Text = Field(default="", description="The `next` of the page before.")


class ListUsers(Paging):
    gallery: GalleryField = None
    search: Text = Field(default="", description="Only ids that contain this text, in any letter case.")


class ListAudit(Paging):
    after: Text = Field(default="", pattern=r"^[0-9]{0,18}$", description="The `next` of the page before.")
    gallery: Name | None = Field(default=None, description="Only the changes to this gallery.")


class OneUser(Form):
    user_id: UserId
    gallery: GalleryField = None


class OneGallery(Form):
    name: Name = Field(description="Letters, digits, `.`, `_` and `-`.", examples=["door"])


class NewGallery(OneGallery):
    body = "json"

    capture: Capture = Field(default="hand", description="`hand`: the palm is found. `roi`: it is already cropped.")
    method: MethodName = Field(default="hog-sgf", description="The features by which users are shortlisted.")
    bands: list[Name] | None = Field(
        default=None,
        max_length=MAX_BANDS,
        json_schema_extra={"uniqueItems": True},
        description="For a multispectral camera. Pictures then go in parts named `image.<band>`.",
        examples=[None, ["green", "nir"]],
    )

    @field_validator("bands")
    @classmethod
    def _distinct(cls, bands: list[str] | None) -> list[str] | None:
        if bands and len(set(bands)) < len(bands):
            raise ValueError("name each band once")
        return bands


class OneKey(Form):
    id: Text = Field(description="The key's id, not the key.", examples=["3f9c1a7e5b2d4c68"])


class NewKey(Form):
    body = "json"

    role: Role = Field(description="Each role may do what those before it may.", examples=["match"])
    name: Text | None = Field(default=None, description="What the key is for.", examples=["Front door"])
    live: bool = Field(default=False, description="Answer only for a burst in which a hand opens.", examples=[False])
    gallery: Name | None = Field(default=None, description="Tie the key to this gallery.", examples=["default"])
    min_threshold: Fraction | None = Field(
        default=None, description="The lowest threshold that it may use, in place of the default.", examples=[None]
    )
