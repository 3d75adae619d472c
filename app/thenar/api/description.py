"""The OpenAPI description: FastAPI's own, completed from each route's form and role."""

from collections.abc import Iterable
from typing import Any, TypeVar

from fastapi import APIRouter
from fastapi.routing import APIRoute

from thenar.api.access import Needs
from thenar.api.answers import Problem
from thenar.api.forms import Form
from thenar.api.problems import MEDIA_TYPE
from thenar.api.reading import Reads

Json = dict[str, Any]
Dependency = TypeVar("Dependency")

_MEANINGS = {
    401: "No key, or one that is unknown or revoked.",
    403: "The key lacks the role, or is tied to another gallery.",
    404: "No such gallery, user or key.",
    408: "The upload took too long.",
    409: "The request conflicts with what is stored.",
    413: "The request or a picture is past a limit.",
    415: "A file is not an image, or the body is of the wrong type.",
    422: "A field is wrong, or a picture is unusable.",
    429: "Too many failed attempts. `Retry-After` says how long to wait.",
    503: "Busy, starting, or without its database. Try again after `Retry-After`.",
    507: "The database's disk is full.",
}
_OF_EVERY_KEYED_ROUTE = (401, 403, 404, 408, 413, 415, 422, 503, 507)


def errors(*statuses: int) -> dict[int | str, Json]:
    """The `responses` of a route that has errors beyond those that every route has."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def complete(description: Json, routers: Iterable[APIRouter]) -> None:
    description["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    for route in (route for router in routers for route in router.routes if isinstance(route, APIRoute)):
        (method,) = route.methods or set()
        operation = description["paths"][route.path_format][method.lower()]
        if needs := _dependency(route, Needs):
            operation["x-role"] = needs.role
            responses = operation["responses"] | {
                str(code): each for code, each in errors(*_OF_EVERY_KEYED_ROUTE).items()
            }
            operation["responses"] = dict(sorted(responses.items()))
        if reads := _dependency(route, Reads):
            operation |= _inputs(reads.form, route.path_format)


def _dependency(route: APIRoute, kind: type[Dependency]) -> Dependency | None:
    return next((each.call for each in route.dependant.dependencies if isinstance(each.call, kind)), None)


def _inputs(form: type[Form], path: str) -> Json:
    schema = form.model_json_schema()
    if form.body == "json":
        return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
    fields = {name: _never_null(field) for name, field in schema["properties"].items()}
    if form.body is None:
        return {"parameters": [_parameter(name, field, f"{{{name}}}" in path) for name, field in fields.items()]}
    schema |= {
        "properties": {"image": _images(*form.images), **fields},
        "patternProperties": {r"^image\.[A-Za-z0-9._-]+$": _images(*form.images)},
    }
    return {
        "parameters": [_parameter("gallery", fields["gallery"], in_path=False)],
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}},
    }


def _never_null(field: Json) -> Json:
    """Outside JSON a field is left out, not null."""
    plain = {key: value for key, value in field.items() if key != "anyOf" and value is not None}
    return plain | field.get("anyOf", [{}])[0]


def _parameter(name: str, field: Json, in_path: bool) -> Json:
    where = {"in": "path" if in_path else "query", "required": in_path}
    return {"name": name, **where, "description": field["description"], "schema": field}


def _images(fewest: int, most: int) -> Json:
    file = {"type": "string", "format": "binary"}
    words = "JPEG, PNG, TIFF, BMP, WebP, HEIC or AVIF. A gallery with bands takes parts named `image.<band>` instead."
    shape = file if most == 1 else {"type": "array", "items": file, "minItems": fewest, "maxItems": most}
    return {**shape, "description": words}
