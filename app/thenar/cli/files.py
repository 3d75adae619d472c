"""Files that the commands write."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from thenar.cli.output import inert
from thenar.errors import ThenarError

# Where decimals have commas, a spreadsheet splits cells at semicolons, whatever the quotes say.
_BEFORE_A_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def check_writable(*files: Path | None) -> None:
    """Before the work, which may take an hour."""
    for file in files:
        if file and (file.is_dir() or not file.parent.is_dir() or not os.access(file.parent, os.W_OK)):
            detail = f"{file} cannot be written: name a file in a folder that you can write to."
            raise ThenarError("bad_option", detail)


def write_privately(file: Path, content: bytes) -> None:
    """A new file is readable by its owner alone, since it holds palms or names."""
    file.touch(0o600)
    file.write_bytes(content)


def csv_of(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A table in which a spreadsheet runs no name as a formula."""
    as_text = cache(lambda cell: _BEFORE_A_FORMULA.sub("'", inert(cell)))
    table = io.StringIO()
    csv.writer(table).writerow(columns)
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
    text = table.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark to show "José"
