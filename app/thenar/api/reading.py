"""Reading a request into its form, after its key has been checked and without touching the disk."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import ValidationError
from starlette.formparsers import MultiPartException, MultiPartParser

from thenar.api.forms import Form
from thenar.engine.enrolment import MAX_IMAGES
from thenar.errors import ThenarError
from thenar.features.methods import MAX_BANDS

MAX_TEXT_BYTES = 16 * 1024
MAX_FIELDS = 32

Pairs = list[tuple[str, Any]]


class _Parts(MultiPartParser):
    spool_max_size = 2**62
    is_whole = False

    def on_end(self) -> None:
        self.is_whole = True


class Reads:
    """A dependency that gives a route its form."""

    def __init__(self, form: type[Form]) -> None:
        self.form = form

    async def __call__(self, request: Request) -> Form:
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        pairs = [*request.path_params.items(), *_url_encoded(request.scope["query_string"])]
        if kind == "multipart/form-data":
            pairs += await _multipart(request)
        elif text := await _text(request):
            pairs += self._fields_in(text, kind)
        uploads = defaultdict(list)
        for name, value in pairs:
            if self._is_image(name):
                uploads[name].append(_file(value))
        fields = _once_each((name, value) for name, value in pairs if not self._is_image(name))
        return self._validated(fields).with_uploads(dict(uploads))

    def _is_image(self, name: str) -> bool:
        return self.form.body == "multipart" and name.partition(".")[0] in (
            "image",
            "frame" * self.form.takes_bursts or "image",
        )

    def _fields_in(self, text: bytes, kind: str) -> Pairs:
        # curl -d calls JSON a form unless told otherwise.
        if self.form.body == "json" or kind == "application/json":
            return _json(text)
        if kind == "application/x-www-form-urlencoded":
            return _url_encoded(text)
        raise ThenarError("unsupported_media_type", "Send the request as multipart/form-data.")

    def _validated(self, fields: dict[str, Any]) -> Form:
        try:
            return self.form.model_validate(fields, strict=self.form.body == "json")
        except ValidationError as error:
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        if not fault["loc"]:
            raise _invalid(f"{fault['msg'].removeprefix('Value error, ').capitalize()}.")
        name = _shown(str(fault["loc"][0]))
        if fault["type"] == "extra_forbidden":
            known = ", ".join([*self.form.model_fields, *["image"] * self._is_image("image")]) or "none"
            raise _invalid(f"Unknown field '{name}'. This route takes: {known}.", field=name)
        raise _invalid(f"Field '{name}': {fault['msg'].removeprefix('Value error, ')}.", field=name)


async def _multipart(request: Request) -> Pairs:
    limits = {"max_files": 48 * MAX_BANDS, "max_fields": MAX_FIELDS, "max_part_size": MAX_TEXT_BYTES}
    parser = _Parts(request.headers, request.stream(), **limits)
    try:
        parts = (await parser.parse()).multi_items()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            raise ThenarError("too_many_images", f"Send at most {MAX_IMAGES} images at once.") from None
        raise _invalid(f"The form cannot be read. {error.message} Send each image as a file.") from None
    if not parser.is_whole:  # or a lost `gallery` would act on the default
        raise _invalid("The form was cut short. Send it again.")
    pairs = []
    for name, part in parts:
        pairs.append((name, part if isinstance(part, str) else await part.read()))
        if not isinstance(part, str):
            await part.close()
    return pairs


async def _text(request: Request) -> bytes:
    text = b""
    async for chunk in request.stream():
        text += chunk
        if len(text) > MAX_TEXT_BYTES:
            detail = f"A body other than multipart/form-data may have {MAX_TEXT_BYTES} bytes. Send images in a form."
            raise ThenarError("request_too_large", detail)
    return text


def _url_encoded(text: bytes) -> Pairs:
    try:
        return list(parse_qsl(text.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS))
    except ValueError:
        raise _invalid(f"Send at most {MAX_FIELDS} parameters, in UTF-8.") from None


def _json(text: bytes) -> Pairs:
    try:
        fields = json.loads(text, object_pairs_hook=_once_each)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise _invalid("The body must be a JSON object.")
    return list(fields.items())


def _once_each(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value:
            raise _invalid(f"Field '{_shown(name)}' was given twice, with different values.", field=_shown(name))
        fields[name] = value
    return fields


def _file(value: object) -> bytes:
    if not isinstance(value, bytes):
        raise _invalid(
            "Send each image as a file in multipart/form-data: with curl, -F image=@palm.jpg.", field="image"
        )
    return value


def _shown(name: str) -> str:
    """A caller's field name, short and free of control characters."""
    return repr(name[:64])[1:-1]


def _invalid(detail: str, **facts: object) -> ThenarError:
    return ThenarError("invalid_request", detail, **facts)
