"""Lists, a page at a time. One item more than the limit is fetched, to learn whether another page follows."""

from typing import Any

from thenar.api.forms import Paging


def one_more(form: Paging) -> dict[str, Any]:
    return form.model_dump() | {"limit": form.limit + 1}


def page(form: Paging, items: list[dict[str, Any]], *, by: str) -> dict[str, Any]:
    shown = items[: form.limit]
    return {"items": shown, "next": str(shown[-1][by]) if len(items) > len(shown) else None}
