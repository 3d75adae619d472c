"""The audit trail: who changed what. It holds names and counts, never anything of a palm."""

import time
from typing import Any

from sqlalchemy import insert, select
from structlog.contextvars import get_contextvars

from thenar.store.keys import Key
from thenar.store.store import Transaction
from thenar.store.tables import audit


def record(
    tx: Transaction,
    caller: Key | None,
    action: str,
    *,
    gallery: str | None = None,
    user_id: str | None = None,
    **details: object,
) -> None:
    """Record a change in the transaction that makes it. The service's own changes have no caller."""
    who = {"key_id": caller.id if caller else None, "request_id": get_contextvars().get("request_id")}
    what = {"action": action, "gallery": gallery, "user_id": user_id, "details": details}
    tx.sql.execute(insert(audit), {"at": time.time(), **who, **what})


def page(tx: Transaction, *, after: int, limit: int, gallery: str | None) -> list[dict[str, Any]]:
    query = select(audit).where(audit.c.id > after).order_by(audit.c.id).limit(limit)
    if gallery is not None:
        query = query.where(audit.c.gallery == gallery)
    return [dict(row) for row in tx.sql.execute(query).mappings()]
