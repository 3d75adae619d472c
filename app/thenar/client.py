"""A typed client for a running service. It loads none of the image libraries."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from thenar.api.answers import (
    AuditEntry,
    Comparison,
    Enrolment,
    Gallery,
    Identification,
    Inspection,
    Key,
    NewKey,
    Page,
    User,
    Verification,
)
from thenar.errors import ThenarError
from thenar.images import Image, file_of

__all__ = ["Client", "Image", "ServiceError", "ThenarError"]

DEFAULT_URL = "http://127.0.0.1:8000"
_LOOPBACK = {"127.0.0.1", "::1", "localhost"}

Answer = TypeVar("Answer", bound=BaseModel)


class ServiceError(ThenarError):
    """A refusal by the service. `image` is the position of the image at fault, where there is one."""

    def __init__(self, code: str, detail: str, status: int = 0, retry_after: int | None = None, **facts: Any) -> None:
        super().__init__(code, detail, **facts)
        self.status = status
        self.retry_after = retry_after
        self.image: int | None = facts.get("image")


class Client:
    """Talks to the service at `url` (else THENAR_URL) with `key` (else THENAR_KEY). Threads may share one.

    Palms and users are those of `gallery`; without one, of the key's own gallery or `default`.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, gallery: str | None = None, timeout: float = 60
    ) -> None:
        address = _address(url or os.environ.get("THENAR_URL") or DEFAULT_URL)
        self.gallery = gallery
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": _bearer(os.environ.get("THENAR_KEY", "") if key is None else key)},
            timeout=timeout,
            transport=httpx.HTTPTransport() if address.host in _LOOPBACK else None,  # loopback goes past any proxy
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def enroll(
        self, user_id: str, *images: Image, append: bool = False, replace: bool = False, force: bool = False
    ) -> Enrolment:
        """Enrol all the images or none. Sending the same ones again is safe."""
        fields = {"user_id": user_id, "append": append, "replace": replace, "force": force}
        return self._upload(Enrolment, "/enroll", images, **fields)

    def identify(self, image: Image, *, threshold: float | None = None, top_k: int = 1) -> Identification:
        """Find whose palm this is. No match is an answer, not an error: read `match`."""
        return self._upload(Identification, "/identify", [image], threshold=threshold, top_k=top_k)

    def verify(self, user_id: str, image: Image, *, threshold: float | None = None) -> Verification:
        """Check that a palm is this user's. No match is an answer, not an error: read `match`."""
        return self._upload(Verification, "/verify", [image], user_id=user_id, threshold=threshold)

    def compare(
        self, first: Image, second: Image, *, capture: str | None = None, threshold: float | None = None
    ) -> Comparison:
        """Tell whether two images show one palm. Stores nothing."""
        return self._upload(Comparison, "/compare", [first, second], capture=capture, threshold=threshold)

    def inspect(self, image: Image, *, capture: str | None = None) -> Inspection:
        """Tell whether an image is usable, and what to change if not. Stores nothing."""
        return self._upload(Inspection, "/inspect", [image], capture=capture)

    def get_user(self, user_id: str) -> User:
        return self._ask(User, "GET", _path("users", user_id), params=_given(gallery=self.gallery))

    def list_users(self, search: str | None = None) -> Iterator[User]:
        return self._pages(Page[User], "/users", gallery=self.gallery, search=search)

    def delete(self, user_id: str) -> None:
        """Erase a user."""
        self._send("DELETE", _path("users", user_id), params=_given(gallery=self.gallery))

    def create_gallery(
        self, name: str, *, capture: str = "hand", method: str = "hog-sgf", bands: Sequence[str] | None = None
    ) -> Gallery:
        return self._ask(
            Gallery, "POST", "/galleries", json=_given(name=name, capture=capture, method=method, bands=bands)
        )

    def list_galleries(self) -> Iterator[Gallery]:
        return self._pages(Page[Gallery], "/galleries")

    def delete_gallery(self, name: str) -> None:
        """Erase a gallery, its users and the keys tied to it."""
        self._send("DELETE", _path("galleries", name))

    def create_key(
        self,
        role: Literal["match", "enroll", "admin"],
        *,
        gallery: str | None = None,
        min_threshold: float | None = None,
    ) -> NewKey:
        """Make a key, tied to `gallery` if one is given. Its text is in this answer only."""
        return self._ask(NewKey, "POST", "/keys", json=_given(role=role, gallery=gallery, min_threshold=min_threshold))

    def list_keys(self) -> Iterator[Key]:
        return self._pages(Page[Key], "/keys")

    def revoke_key(self, key_id: str) -> None:
        self._send("DELETE", _path("keys", key_id))

    def audit(self) -> Iterator[AuditEntry]:
        return self._pages(Page[AuditEntry], "/audit", gallery=self.gallery)

    def _upload(self, model: type[Answer], path: str, images: Sequence[Image], **fields: object) -> Answer:
        files = [(part, ("image", file_of(file))) for image in images for part, file in _parts(image)]
        return self._ask(model, "POST", path, data=_given(gallery=self.gallery, **fields), files=files)

    def _pages(self, model: type[Page[Answer]], path: str, **query: object) -> Iterator[Answer]:
        while True:
            page = self._ask(model, "GET", path, params=_given(**query))
            yield from page.items
            if page.next is None:
                return
            query["after"] = page.next

    def _ask(self, model: type[Answer], method: str, path: str, **request: Any) -> Answer:
        response = self._send(method, path, **request)
        try:
            return model.model_validate_json(response.content)
        except ValidationError:
            raise _refusal(response) from None

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **request)
        except httpx.RequestError as error:
            detail = f"No answer from {_origin(self._http.base_url)} ({error}). Is the service running there?"
            raise ThenarError("unreachable", detail) from error
        if not response.is_success or (method == "DELETE" and response.status_code != httpx.codes.NO_CONTENT):
            raise _refusal(response)
        return response


def _address(url: str) -> httpx.URL:
    if not url.lower().startswith(("http://", "https://")):
        raise ThenarError("bad_url", f"The service's address must start with http:// or https://, as in {DEFAULT_URL}.")
    try:
        return httpx.URL(url)
    except httpx.InvalidURL as error:
        raise ThenarError("bad_url", f"The service's address is not valid: {error}") from None


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _bearer(key: str) -> str:
    """Checked here, because httpx would put a malformed key into its error message."""
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        detail = "Set THENAR_KEY to a key of the service. Its first admin key is by default in ~/.thenar/admin.key."
        raise ThenarError("no_key", detail)
    return f"Bearer {key}"


def _path(collection: str, name: str) -> str:
    return f"/{collection}/{quote(name, safe='')}"


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _parts(image: Image) -> list[tuple[str, object]]:
    if isinstance(image, Mapping):
        return [(f"image.{band}", file) for band, file in image.items()]
    return [("image", image)]


def _refusal(response: httpx.Response) -> ServiceError:
    wait = response.headers.get("Retry-After", "")
    problem: dict[str, Any] = {
        "code": "unexpected_answer",
        "detail": f"{_origin(response.url)} answered HTTP {response.status_code}, and not as Thenar does.",
    }
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        problem |= response.json()
    problem |= {"status": response.status_code, "retry_after": int(wait) if wait.isdigit() else None}
    return ServiceError(**problem)
