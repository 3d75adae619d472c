"""The fields and files in a request's URL and body, read without touching the disk.

Text is in the charset that the request declares, and otherwise in UTF-8. What is not is refused, never guessed at.
"""

import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl, unquote_to_bytes

from fastapi import Request
from python_multipart.multipart import parse_options_header
from starlette.formparsers import MultiPartException, MultiPartParser

from thenar.api.forms import MAX_TEXT_BYTES
from thenar.engine.enrolment import MAX_IMAGES
from thenar.engine.reading import MAX_FRAMES
from thenar.errors import ThenarError
from thenar.features.methods import MAX_BANDS

MAX_FIELDS = 32

Pairs = list[tuple[str, Any]]


class _Parts(MultiPartParser):
    """Keeps each text field as bytes, with its charset. Starlette would read what is not UTF-8 as Latin-1."""

    spool_max_size = 2**62

    def __init__(self, request: Request) -> None:
        most_files = max(MAX_IMAGES, MAX_FRAMES) * MAX_BANDS
        super().__init__(
            request.headers, request.stream(), max_files=most_files, max_fields=MAX_FIELDS, max_part_size=MAX_TEXT_BYTES
        )
        self.texts: list[tuple[str, bytes, str | None]] = []
        self.is_whole = False

    def on_part_end(self) -> None:
        part = self._current_part
        if part.file is None:
            content_type = dict(part.item_headers).get(b"content-type", b"")
            self.texts.append((part.field_name, bytes(part.data), _charset(content_type)))
        else:
            super().on_part_end()

    def on_end(self) -> None:
        self.is_whole = True


def in_url(request: Request) -> Pairs:
    _decoded(unquote_to_bytes(request.scope.get("raw_path", b"")), None, "The path")
    return [*request.path_params.items(), *_url_encoded(request.scope["query_string"], None)]


async def in_body(request: Request, *, is_json: bool, most_bytes: int) -> Pairs:
    """`is_json` holds whatever the request says, since curl -d calls JSON a form unless told otherwise."""
    content_type = request.headers.get("content-type", "")
    kind, charset = content_type.partition(";")[0].strip().lower(), _charset(content_type)
    if kind == "multipart/form-data":
        return await _multipart(request, charset)
    text = await _text(request, most_bytes)
    if not text:
        return []
    if is_json or kind == "application/json":
        return _json(_decoded(text, charset, "The body").removeprefix("\ufeff") if charset else text)
    if kind == "application/x-www-form-urlencoded":
        return _url_encoded(text, charset)
    raise ThenarError("unsupported_media_type", "Send the request as multipart/form-data.")


def once_each(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value:
            raise invalid(f"Field '{shown(name)}' was given twice, with different values.", field=shown(name))
        fields[name] = value
    return fields


def shown(name: str) -> str:
    """A caller's field name, short and free of control characters."""
    return repr(name[:64])[1:-1]


def invalid(detail: str, **facts: object) -> ThenarError:
    return ThenarError("invalid_request", detail, **facts)


async def _multipart(request: Request, charset: str | None) -> Pairs:
    parser = _Parts(request)
    try:
        files = (await parser.parse()).multi_items()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            detail = f"Send at most {MAX_IMAGES} images or {MAX_FRAMES} frames at once."
            raise ThenarError("too_many_images", detail) from None
        raise invalid(f"The form cannot be read. {error.message} Send each image as a file.") from None
    if not parser.is_whole:  # or a lost `gallery` would act on the default
        raise invalid("The form was cut short. Send it again.")
    pairs: Pairs = [
        (name, _decoded(text, own_charset or charset, f"Field '{shown(name)}'", field=shown(name)))
        for name, text, own_charset in parser.texts
    ]
    for name, file in files:
        assert not isinstance(file, str)
        pairs.append((name, await file.read()))
        await file.close()
    return pairs


async def _text(request: Request, most_bytes: int) -> bytes:
    text = bytearray()
    async for chunk in request.stream():
        text += chunk
        if len(text) > most_bytes:
            detail = f"Here a body other than multipart/form-data may have {most_bytes} bytes. Send images in a form."
            raise ThenarError("request_too_large", detail)
    return bytes(text)


def _charset(content_type: str | bytes) -> str | None:
    return parse_options_header(content_type)[1].get(b"charset", b"").decode("latin-1") or None


def _decoded(text: bytes, charset: str | None, what: str, **facts: object) -> str:
    try:
        return text.decode(charset or "utf-8")
    except (LookupError, ValueError):
        detail = f"{what} cannot be read as {shown(charset or 'UTF-8')}. Send it in UTF-8, or declare its charset."
        raise invalid(detail, **facts) from None


def _url_encoded(text: bytes, charset: str | None) -> Pairs:
    options: dict[str, Any] = {"keep_blank_values": True, "errors": "strict", "max_num_fields": MAX_FIELDS}
    try:
        return list(parse_qsl(_decoded(text, charset, "A parameter"), encoding=charset or "utf-8", **options))
    except ValueError:
        raise invalid(f"Send at most {MAX_FIELDS} parameters, in {shown(charset or 'UTF-8')}.") from None


def _json(text: str | bytes) -> Pairs:
    try:
        fields = json.loads(text, object_pairs_hook=once_each)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise invalid("The body must be a JSON object, in UTF-8.")
    return list(fields.items())
