"""The commands that run the service and look after its data. They read the service's own THENAR_* settings."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from thenar.settings import Settings
    from thenar.store.store import Store


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 opens it to the network.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes to run; one a core serves the most requests.")] = 1,
) -> None:
    """Run the service."""
    from thenar.api import server
    from thenar.settings import load_settings

    server.serve(load_settings(), host, port, workers)


def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The archive to write.")],
    gallery: Annotated[list[str] | None, typer.Option(help="Only this gallery. May be repeated.")] = None,
) -> None:
    """Write galleries to an encrypted archive, while the service runs or not.

    It is encrypted with THENAR_ARCHIVE_SECRET, or else with the service's own secret.
    """
    from thenar.service import transfer
    from thenar.settings import load_settings
    from thenar.store.store import open_store

    settings = load_settings()
    with closing(open_store(settings, create=False)) as store:
        _report("Exported", transfer.export(store, file, _archive_secret(settings, store), gallery or []))


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An archive from `export`.")],
) -> None:
    """Add an archive's galleries to this service's database: all of them, or none.

    Set THENAR_ARCHIVE_SECRET to the secret that the archive was made with, unless that is this service's own.
    """
    from thenar.service import transfer
    from thenar.service.service import Service
    from thenar.settings import load_settings

    settings = load_settings()
    with closing(Service(settings)) as service:
        _report("Restored", transfer.restore(service, file, _archive_secret(settings, service.store)))


def rotate_secret() -> None:
    """Encrypt all stored data anew, with THENAR_NEW_SECRET. Restart the service afterwards.

    A secret that the service generated is replaced in the data folder, and THENAR_NEW_SECRET may then be left unset.
    """
    from thenar.settings import load_settings
    from thenar.store.rotation import rotate
    from thenar.store.store import open_store

    settings = load_settings()
    with closing(open_store(settings, create=False)) as store:
        rotate(store, settings)
    where = "Set THENAR_SECRET to the new secret" if settings.secret else f"Back up {settings.secret_file}"
    typer.echo(f"The secret is rotated. {where}, and restart every replica. Older backups still need the old secret.")


def _archive_secret(settings: "Settings", store: "Store") -> str:
    return settings.archive_secret.get_secret_value() if settings.archive_secret else store.secret


def _report(verb: str, counts: dict[str, int]) -> None:
    for name, users in counts.items():
        typer.echo(f"{verb} gallery {name}: {users} user{'' if users == 1 else 's'}")
