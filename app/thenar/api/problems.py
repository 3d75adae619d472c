"""Errors as HTTP answers."""

from http import HTTPStatus

from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import Request
from structlog.contextvars import get_contextvars

from thenar.errors import ThenarError

MEDIA_TYPE = "application/problem+json"

# Any other code is about the request's content, such as an unusable picture, and gets 422.
STATUSES = {
    401: ("unauthorized",),
    403: ("forbidden", "wrong_gallery"),
    404: ("not_found", "unknown_gallery", "unknown_user", "unknown_key"),
    405: ("method_not_allowed",),
    408: ("request_timeout",),
    409: ("user_exists", "palm_mismatch", "palm_already_enrolled", "gallery_exists", "last_admin_key"),
    413: ("request_too_large", "too_many_pixels"),
    415: ("unsupported_image", "unsupported_media_type"),
    429: ("too_many_attempts",),
    500: ("internal_error", "unreadable_data", "unfit_database"),
    503: ("busy", "starting", "rebuilding", "database_unavailable", "secret_rotated", "erasure_pending"),
    507: ("storage_full",),
}
_STATUS_OF = {code: status for status, codes in STATUSES.items() for code in codes}


def problem(request: Request, error: ThenarError) -> JSONResponse:
    request.state.outcome = error.code
    status = _STATUS_OF.get(error.code, 422)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if status in (429, 503):
        headers["Retry-After"] = str(error.facts.get("retry_after", 1))
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": error.code}
    body |= {"detail": error.detail, **error.facts, "request_id": get_contextvars().get("request_id")}
    return JSONResponse(body, status, headers, MEDIA_TYPE)


def route_of(request: Request) -> str:
    """The pattern of the route, such as /users/{user_id}."""
    return getattr(request.scope.get("route"), "path_format", "other")


def no_such_route() -> ThenarError:
    return ThenarError("not_found", "There is no such route. GET /docs lists them.")


async def on_refusal(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, ThenarError)
    return problem(request, error)


async def on_routing_error(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    if error.status_code != 405:
        return problem(request, no_such_route())
    answer = problem(request, ThenarError("method_not_allowed", "This route takes another method. See GET /docs."))
    # The router knows only the first of the routes that share a path.
    methods = request.app.openapi()["paths"].get(route_of(request), ["get"])
    answer.headers["Allow"] = ", ".join(map(str.upper, methods))
    return answer
