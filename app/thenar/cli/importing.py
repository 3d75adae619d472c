"""`thenar import`: enrol a whole directory.

It keeps no record of its own. The service adds nothing for pictures that it already has, so running again resumes.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, NamedTuple

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from typer import Argument, Exit

from thenar.api.answers import Enrolment
from thenar.cli.options import GalleryOption, JsonOption, UrlOption
from thenar.cli.output import ERROR, complain, counted, say
from thenar.client import Client, ServiceError
from thenar.folders import read_folders

PEOPLE_AT_ONCE = 3
PICTURES_A_REQUEST = 10
# Refusals that concern one person's pictures. Any other, such as a wrong key, would meet everyone and ends the import.
_PERSONAL = {
    HTTPStatus.CONFLICT,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
    HTTPStatus.TOO_MANY_REQUESTS,
}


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
    terminal = Console(stderr=True)
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=terminal, transient=True)
    with Client(url, gallery=gallery) as client:
        pool = ThreadPoolExecutor(PEOPLE_AT_ONCE)
        try:
            with bar:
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


def _enrol_person(client: Client, folder: Path, paths: list[Path]) -> Person:
    person = Person(folder)
    if not paths:
        person.refuse(folder, "no_pictures", "The folder is empty.")
    try:
        for start in range(0, len(paths), PICTURES_A_REQUEST):
            _enrol_batch(client, person, _read(person, paths[start : start + PICTURES_A_REQUEST]))
    except UnicodeEncodeError:
        person.refuse(folder, "invalid_user_id", "The folder's name is not Unicode text. Rename it.")
    except ServiceError as error:
        if error.status not in _PERSONAL:
            raise
        person.refuse(folder, error.code, error.detail)
    return person


def _read(person: Person, paths: list[Path]) -> dict[Path, bytes]:
    pictures = {}
    for path in paths:
        try:
            pictures[path] = path.read_bytes()
        except OSError as error:
            person.refuse(path, "unreadable_file", f"{error.strerror}.")
    return pictures


def _enrol_batch(client: Client, person: Person, pictures: dict[Path, bytes]) -> None:
    """A request is all or nothing, so leave out each picture that is refused and send the rest again."""
    while pictures:
        try:
            answer = _enrol_or_append(client, person, list(pictures.values()))
        except ServiceError as error:
            too_large = error.code == "request_too_large"
            if too_large and len(pictures) > 1:
                for path, picture in pictures.items():
                    _enrol_batch(client, person, {path: picture})
                return
            if error.image is None and not too_large:
                raise
            culprit = list(pictures)[error.image or 0]
            person.refuse(culprit, error.code, error.detail)
            del pictures[culprit]
        else:
            person.enrolled = True
            person.added += answer.added
            return


def _enrol_or_append(client: Client, person: Person, pictures: list[bytes]) -> Enrolment:
    """Appending is safe even if the id is somebody else's: the service takes only palms that match the user's own."""
    try:
        return client.enroll(person.folder.name, *pictures, append=person.enrolled)
    except ServiceError as error:
        if error.code != "user_exists":
            raise
        return client.enroll(person.folder.name, *pictures, append=True)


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
