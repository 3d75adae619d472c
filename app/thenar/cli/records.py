"""Commands that read what a running service has recorded, and how it is."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, TypeVar

from typer import Option

from thenar.cli.options import GalleryOption, JsonOption, UrlOption
from thenar.cli.output import figure, moment, report, say
from thenar.client import Client

Record = TypeVar("Record")

UserOption = Annotated[str | None, Option("--user", metavar="USER", help="Only this user's.")]
SinceOption = Annotated[str | None, Option(metavar="TIME", help="A date, or a time such as 2031-03-01T09:00:00Z.")]
LastOption = Annotated[int | None, Option(metavar="N", min=1, help="Only the newest so many.")]


def events(
    user: UserOption = None,
    since: SinceOption = None,
    last: LastOption = None,
    gallery: GalleryOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """List who was recognised where and when, oldest first."""
    with Client(url, gallery=gallery) as client:
        for event in _oldest_first(
            client.events(user_id=user, since=since, order="newest" if last else "oldest"), last
        ):
            score = None if event.score is None else figure(event.score)
            line = _line(moment(event.at), event.outcome, event.user_id, score, event.key_name or event.key_id)
            report(event, as_json, [line])


def audit(
    user: UserOption = None,
    since: SinceOption = None,
    last: LastOption = None,
    gallery: Annotated[str | None, Option(metavar="NAME", help="Only the changes to this gallery.")] = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """List who changed what, oldest first."""
    with Client(url, gallery=gallery) as client:
        for entry in _oldest_first(client.audit(user_id=user, since=since, order="newest" if last else "oldest"), last):
            details = json.dumps(entry.details, ensure_ascii=False) if entry.details else None
            line = _line(
                moment(entry.at), entry.action, entry.gallery, entry.user_id, entry.key_name or entry.key_id, details
            )
            report(entry, as_json, [line])


def metrics(url: UrlOption = None) -> None:
    """Print the service's metrics, as Prometheus reads them."""
    with Client(url) as client:
        for line in client.metrics().splitlines():
            say(line)


def ready(url: UrlOption = None, as_json: JsonOption = False) -> None:
    """Exit with 0 if the service can answer requests, and else say why not."""
    with Client(url) as client:
        report(client.check_ready(), as_json, ["Ready"])


def _oldest_first(records: Iterable[Record], last: int | None) -> Iterable[Record]:
    """With `last`, the records come newest first."""
    return reversed(list(islice(records, last))) if last else records


def _line(*cells: str | None) -> str:
    return "  ".join(cell or "-" for cell in cells)
