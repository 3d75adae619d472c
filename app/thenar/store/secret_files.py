"""Secrets that the service generates, kept in files that only their owner can read."""

import os
import secrets
import tempfile
from pathlib import Path

from thenar.settings import Settings


def write_private(file: Path, text: str) -> None:
    """The file appears whole or not at all, and is on the disk before anything can depend on it."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=file.parent, delete=False) as draft:
        draft.write(text + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(file)
    if os.name == "posix":
        folder = os.open(file.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def read_private(file: Path) -> str | None:
    return file.read_text("utf-8").rstrip("\r\n") if file.exists() else None


def next_secret_file(settings: Settings) -> Path:
    """Holds the new secret during a rotation, so that a crash at any moment leaves the right one on the disk."""
    return settings.secret_file.with_suffix(".next")


def find_secrets(settings: Settings) -> list[str]:
    """The secrets that an existing database may have."""
    if settings.secret:
        return [settings.secret.get_secret_value()]
    return list(filter(None, map(read_private, (settings.secret_file, next_secret_file(settings)))))


def make_secret(settings: Settings) -> str:
    """The secret for a new database."""
    if not find_secrets(settings):
        write_private(settings.secret_file, secrets.token_urlsafe(32))
    return find_secrets(settings)[0]


def keep_secret(settings: Settings, secret: str) -> None:
    """Finish a rotation whose new secret has proved to be the database's."""
    if not settings.secret and read_private(next_secret_file(settings)) == secret:
        next_secret_file(settings).replace(settings.secret_file)
