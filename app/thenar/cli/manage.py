"""Commands for admins of a running service."""

import json
from typing import Annotated, Literal

from typer import Argument, Option

from thenar.cli.options import BandsOption, CaptureOption, GalleryOption, JsonOption, UrlOption
from thenar.cli.output import report, say
from thenar.cli.palms import UserArgument
from thenar.client import Client


def delete(
    user: UserArgument, gallery: GalleryOption = None, url: UrlOption = None, as_json: JsonOption = False
) -> None:
    """Erase a user."""
    with Client(url, gallery=gallery) as client:
        client.delete(user)
    say(json.dumps({"user_id": user, "deleted": True}) if as_json else f"Deleted {user}")


def users(
    search: Annotated[str | None, Option(metavar="TEXT", help="Only ids that contain this.")] = None,
    gallery: GalleryOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the users, one a line."""
    with Client(url, gallery=gallery) as client:
        for user in client.list_users(search):
            report(user, as_json, [user.user_id])


def create_gallery(
    name: Annotated[str, Argument(metavar="NAME", help="The new gallery's name.")],
    capture: CaptureOption = "hand",
    method: Annotated[Literal["hog-sgf", "haar-hog-bsif"], Option(help="The features of the shortlist.")] = "hog-sgf",
    bands: BandsOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Create a gallery: a separate set of users."""
    with Client(url) as client:
        gallery = client.create_gallery(name, capture=capture or "hand", method=method, bands=bands)
    report(gallery, as_json, [f"Created {gallery.name}"])


def create_key(
    role: Annotated[Literal["match", "enroll", "admin"], Argument(metavar="ROLE", help="match, enroll or admin.")],
    gallery: Annotated[str | None, Option(metavar="NAME", help="Tie the key to this gallery.")] = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Create a key and print it. It is not shown again."""
    with Client(url) as client:
        key = client.create_key(role, gallery=gallery)
    report(key, as_json, [key.key])
