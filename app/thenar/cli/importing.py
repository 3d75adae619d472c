"""`thenar import`: enrol a whole directory.

It keeps no record of its own. The service adds nothing for pictures that it already has, so running again resumes.
"""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, NamedTuple

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from typer import Argument, Exit

from thenar.cli.options import GalleryOption, JsonOption, UrlOption
from thenar.cli.output import ERROR, complain, counted, say
from thenar.client import Client, ServiceError
from thenar.folders import read_folders

PEOPLE_AT_ONCE = 3
PICTURES_TOGETHER = 10
LARGEST_PICTURE = 400 * 10**6  # bytes; anything larger, such as a film, is not even read
# Refusals that name no picture, and yet would not meet everyone as a wrong key does.
_PERSONAL = {"user_exists", "request_too_large", "too_many_samples", "too_many_attempts"}

Picture = tuple[Path, bytes]


class Refusal(NamedTuple):
    path: str
    code: str
    detail: str


@dataclass
class Person:
    folder: Path
    enrolled: bool = False
    added: int = 0
    refusals: list[Refusal] = field(default_factory=list)

    def enrol(self, client: Client, *pictures: Picture, append: bool = False) -> None:
        self.added += client.enroll(self.folder.name, *(content for _, content in pictures), append=append).added
        self.enrolled = True

    def refuse(self, path: Path, code: str, detail: str) -> None:
        self.refusals.append(Refusal(str(path), code, detail))


def import_(
    directory: Annotated[Path, Argument(metavar="DIR", help="A folder for each person, named by their user id.")],
    gallery: GalleryOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Enrol everyone in a directory. Safe to stop and run again.

    Goes on past pictures that are refused, and lists them. Exits with 2 if anyone is left out altogether.
    """
    folders = read_folders(directory)
    strays = [Refusal(str(path), "stray_file", "It lies in no person's folder.") for path in folders.strays]
    people: list[Person] = []
    with Client(url, gallery=gallery) as client:
        pool = ThreadPoolExecutor(PEOPLE_AT_ONCE)
        try:
            with _progress_bar() as bar:
                done = pool.map(lambda entry: _enrol_person(client, *entry), folders.files.items())
                people.extend(bar.track(done, total=len(folders.files), description="Enrolling"))
        except KeyboardInterrupt:
            complain(f"Stopped after {counted(len(people), 'folder')}. Run the same command to go on.")
            raise
        finally:
            pool.shutdown(cancel_futures=True)
    _summarise(people, strays, as_json)
    if not all(person.enrolled for person in people):
        raise Exit(ERROR)


def _progress_bar() -> Progress:
    columns, terminal = [*Progress.get_default_columns(), MofNCompleteColumn()], Console(stderr=True)
    return Progress(*columns, console=terminal, transient=True, disable=not terminal.is_terminal)


def _enrol_person(client: Client, folder: Path, paths: list[Path]) -> Person:
    person = Person(folder)
    if not paths:
        person.refuse(folder, "no_pictures", "The folder is empty.")
    pictures = _read(person, paths)
    try:
        left = _enrol_together(client, person, list(islice(pictures, PICTURES_TOGETHER)))
        for picture in chain(left, pictures):
            _enrol_alone(client, person, picture)
    except UnicodeEncodeError:
        person.refuse(folder, "invalid_user_id", "The folder's name is not Unicode text. Rename it.")
    except ServiceError as error:
        if error.code != "palm_already_enrolled" and error.facts.get("field") != "user_id":
            raise
        person.refuse(folder, error.code, error.detail)
    return person


def _read(person: Person, paths: list[Path]) -> Iterator[Picture]:
    for path in paths:
        try:
            if path.stat().st_size > LARGEST_PICTURE:
                person.refuse(path, "file_too_large", "It is too large to be a picture.")
            else:
                yield path, path.read_bytes()
        except OSError as error:
            person.refuse(path, "unreadable_file", f"{error.strerror}.")


def _enrol_together(client: Client, person: Person, pictures: list[Picture]) -> list[Picture]:
    """In one request the service can tell which picture is the odd one out. Returns those to be tried one by one."""
    while pictures:
        try:
            person.enrol(client, *pictures)
            break
        except ServiceError as error:
            if not _spares_the_rest(person, error):
                raise
            if error.image is None:
                return pictures
            culprit, _ = pictures.pop(error.image)
            person.refuse(culprit, error.code, error.detail)
    return []


def _enrol_alone(client: Client, person: Person, picture: Picture) -> None:
    """Appending is safe even if the id is somebody else's: the service takes only palms that match the user's own."""
    try:
        try:
            person.enrol(client, picture, append=True)
        except ServiceError as error:
            if error.code != "unknown_user":
                raise
            person.enrol(client, picture)
    except ServiceError as error:
        if not _spares_the_rest(person, error):
            raise
        person.refuse(picture[0], error.code, error.detail)


def _spares_the_rest(person: Person, error: ServiceError) -> bool:
    """Whether the person's other pictures are still worth trying."""
    if error.code == "palm_already_enrolled":
        return person.enrolled  # or their poorest picture might slip past the check, and give one palm two ids
    return error.image is not None or error.code in _PERSONAL


def _summarise(people: list[Person], strays: list[Refusal], as_json: bool) -> None:
    refusals = [refusal for person in people for refusal in person.refusals] + strays
    enrolled = sum(person.added > 0 for person in people)
    left_out = [person.folder.name for person in people if not person.enrolled]
    unchanged = len(people) - enrolled - len(left_out)
    samples = sum(person.added for person in people)
    if as_json:
        counts = {"enrolled": enrolled, "unchanged": unchanged, "samples_added": samples}
        say(json.dumps({**counts, "left_out": left_out, "refused": [refusal._asdict() for refusal in refusals]}))
        return
    for path, code, detail in refusals:
        say(f"Refused {path}: {detail} ({code})")
    for user in left_out:
        say(f"Left out: {user}")
    say(
        f"Enrolled {counted(enrolled, 'user')} with {counted(samples, 'new sample')}; {unchanged:,} already there, "
        f"{len(left_out):,} left out, {counted(len(refusals), 'refusal')}"
    )
