"""Reading a request into its form, after its key has been checked."""

from collections import defaultdict
from typing import Any, Literal

from fastapi import Request
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from thenar.api.bodies import Pairs, in_body, in_url, invalid, once_each, shown
from thenar.api.forms import Form
from thenar.errors import ThenarError

_NAME_RULE = "use letters, digits, '.', '_' and '-', and begin with a letter or a digit"


class Reads:
    """A dependency that gives a route its form. A PATCH has two: what to change, in the URL, and how, in the body."""

    def __init__(self, form: type[Form], *, only: Literal["url", "body"] | None = None) -> None:
        self.form = form
        self._only = only

    async def __call__(self, request: Request) -> Form:
        pairs: Pairs = []
        if self._only != "body":
            pairs += in_url(request)
        if self._only != "url":
            pairs += await in_body(request, is_json=self.form.body == "json", most_bytes=self.form.most_bytes)
        uploads = defaultdict(list)
        for name, value in pairs:
            if self._is_file(name):
                uploads[name].append(_file(name, value))
        fields = once_each((name, value) for name, value in pairs if not self._is_file(name))
        return self._validated(fields).with_uploads(dict(uploads))

    def _is_file(self, name: str) -> bool:
        return name.partition(".")[0] in self.form.parts

    def _validated(self, fields: dict[str, Any]) -> Form:
        try:
            return self.form.model_validate(fields, strict=self.form.body == "json")
        except ValidationError as error:
            raise self._explained(min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")) from None

    def _explained(self, fault: ErrorDetails) -> ThenarError:
        message = fault["msg"].removeprefix("Value error, ").removesuffix(".")
        if not fault["loc"]:
            return invalid(f"{message[0].upper()}{message[1:]}.")
        name, *within = (shown(str(step)) for step in fault["loc"])
        if fault["type"] == "extra_forbidden":
            known = ", ".join([*self.form.model_fields, *self.form.parts]) or "none"
            where = f" in its {'URL' if self._only == 'url' else 'body'}" if self._only else ""
            return invalid(f"Unknown field '{name}'. This route takes{where}: {known}.", field=name)
        if fault["type"] == "string_pattern_mismatch":  # its message is a regular expression
            message = "use the `next` of the page before" if name == "after" else _NAME_RULE
        return invalid(f"Field '{name}{''.join(f'[{step}]' for step in within)}': {message}.", field=name)


def _file(name: str, value: object) -> bytes:
    if not isinstance(value, bytes):
        kind = name.partition(".")[0]
        raise invalid(f"Send each {kind} as a file in multipart/form-data: with curl, -F {kind}=@palm.jpg.", field=kind)
    return value
