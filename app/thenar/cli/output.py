"""What the commands print."""

import sys
from collections.abc import Iterable

from pydantic import BaseModel

MATCH, NO_MATCH, ERROR = 0, 1, 2


def say(line: str) -> None:
    print(_inert(line), flush=True)


def complain(line: str) -> None:
    print(_inert(line), file=sys.stderr, flush=True)


def report(answer: BaseModel, as_json: bool, lines: Iterable[str]) -> None:
    for line in [answer.model_dump_json(ensure_ascii=True)] if as_json else lines:
        say(line)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _inert(line: str) -> str:
    """Spell out control characters, so that a file's name cannot give the terminal orders or forge a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
