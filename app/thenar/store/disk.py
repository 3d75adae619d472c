"""Files that outlive a power cut."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def drafted(file: Path) -> Iterator[IO[bytes]]:
    """The file appears when the block ends, whole and on the disk, or not at all. Only its owner can read it."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=f".{file.name}-") as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        with draft.open("wb") as stream:
            yield stream
            sync(stream)
        draft.replace(file)
    sync_folder(file.parent)


def sync(stream: IO[bytes]) -> None:
    stream.flush()
    if sys.platform == "darwin":  # where fsync leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(stream, fcntl.F_FULLFSYNC)
    os.fsync(stream.fileno())


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
