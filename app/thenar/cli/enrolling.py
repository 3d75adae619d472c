"""How `thenar import` enrols one person's folder, in two rounds.

The first round enrols up to ten pictures together, so that the service can tell which is the odd one out. The second
offers the rest one by one. By then everybody is enrolled, so a picture of somebody else's palm is known for what it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from thenar.client import Client, ServiceError

PICTURES_TOGETHER = 10
LARGEST_PICTURE = 400 * 10**6  # bytes; anything larger, such as a film, is not even read
_ALIKE = 0.3  # the score that a poor picture of the same palm still reaches
# Refusals that name no picture, and yet would not meet everyone as a wrong key does.
_PERSONAL = {"user_exists", "request_too_large", "too_many_samples", "too_many_attempts"}
# For the refusals whose own advice names the API's fields.
_ADVICE = {
    "palm_mismatch": "This is not the user's palm. If it is their other hand, use `thenar enroll --other-hand`.",
    "unknown_sides": "The folder shows two palms. If all folders may hold both of a person's hands, add --both-hands.",
}


class Refusal(NamedTuple):
    path: str
    code: str
    detail: str


@dataclass
class Person:
    client: Client
    folder: Path
    waiting: list[Path]  # the pictures that are neither enrolled nor refused for good
    both_hands: bool  # whether a second palm is taken on trust, where sides cannot be told
    enrolled: bool = False  # some picture of the folder is this user's
    added: int = 0
    refusals: dict[Path, Refusal] = field(default_factory=dict)
    _sides_are_known: bool = False

    def first_round(self) -> None:
        if not self.waiting:
            self._refuse(self.folder, "no_pictures", "The folder is empty.")
        self.waiting = [path for path in self.waiting if self._is_readable(path)]
        with self._leaving_out_the_folder():
            try:
                self._enrol_together(self.waiting[:PICTURES_TOGETHER])
            except ServiceError as error:
                if error.code not in _PERSONAL:
                    raise
                if error.code == "user_exists":
                    self._pass_over_those_held()

    def second_round(self) -> None:
        """Appending is safe even if the id is somebody else's: the service takes only the user's own palms."""
        strange: list[Path] = []
        with self._leaving_out_the_folder():
            for path in list(self.waiting):
                if self._append(path) == "palm_mismatch":
                    strange.append(path)
                if len(strange) > 1 and self.enrolled and (self._sides_are_known or self.both_hands):
                    self._add_other_hand(strange)

    def _enrol_together(self, paths: list[Path]) -> None:
        has_anothers_palm = False
        while paths:
            try:
                self._enrol(*paths)
                return
            except ServiceError as error:
                if error.image is None:
                    raise
                culprit = paths.pop(error.image)
                if error.code == "palm_already_enrolled":
                    # Unless it is one stray, the poorest picture might slip past the check, and give one palm two ids.
                    if has_anothers_palm or not self._is_unlike(culprit, paths):
                        error.detail = f"{culprit.name}: {error.detail}"
                        raise
                    has_anothers_palm = True
                self._note(culprit, error)
                if error.code != "different_palms":
                    self.waiting.remove(culprit)

    def _is_unlike(self, stray: Path, others: list[Path]) -> bool:
        try:
            return len(others) > 1 and all(self.client.compare(stray, other).score < _ALIKE for other in others)
        except ServiceError:
            return False

    def _pass_over_those_held(self) -> None:
        """A picture that the user has already shows the folder to be theirs, and asking costs no attempt."""
        for path in list(self.waiting):
            try:
                self._enrol(path)
            except ServiceError as error:
                _raise_unless_personal(error)

    def _append(self, path: Path) -> str | None:
        """Gives the code of its refusal."""
        try:
            try:
                self._enrol(path, append=True)
            except ServiceError as error:
                if error.code != "unknown_user":
                    raise
                self._enrol(path)
        except ServiceError as error:
            _raise_unless_personal(error)
            if error.code == "palm_already_enrolled" and not self.enrolled:
                raise
            if path not in self.refusals or error.code == "palm_already_enrolled":
                self._note(path, error)
            return error.code
        return None

    def _add_other_hand(self, strange: list[Path]) -> None:
        """Two pictures must agree on it, since one may be misfiled. Those that were tried in vain leave the list."""
        try:
            self._enrol(*strange, other_hand=True)
            strange.clear()
        except ServiceError as error:
            _raise_unless_personal(error)
            self._note(strange.pop(error.image or 0), error)

    def _enrol(self, *paths: Path, append: bool = False, other_hand: bool = False) -> None:
        answer = self.client.enroll(self.folder.name, *paths, append=append, other_hand=other_hand)
        self.enrolled = True
        self.added += answer.added
        self._sides_are_known = all(palm.hand for palm in answer.palms)
        self.waiting = [path for path in self.waiting if path not in paths]
        for path in paths:
            self.refusals.pop(path, None)

    @contextmanager
    def _leaving_out_the_folder(self) -> Iterator[None]:
        try:
            yield
            return
        except UnicodeEncodeError:
            self._refuse(self.folder, "invalid_user_id", "The folder's name is not Unicode text. Rename it.")
        except ServiceError as error:
            if error.code != "palm_already_enrolled" and error.facts.get("field") != "user_id":
                raise
            self._note(self.folder, error)
        self.waiting = []

    def _is_readable(self, path: Path) -> bool:
        try:
            if path.stat().st_size > LARGEST_PICTURE:
                self._refuse(path, "file_too_large", "It is too large to be a picture.")
            else:
                path.open("rb").close()
        except OSError as error:
            self._refuse(path, "unreadable_file", f"{error.strerror}.")
        return path not in self.refusals

    def _note(self, path: Path, error: ServiceError) -> None:
        self._refuse(path, error.code, _ADVICE.get(str(error.facts.get("reason", error.code)), error.detail))

    def _refuse(self, path: Path, code: str, detail: str) -> None:
        self.refusals[path] = Refusal(str(path), code, detail)


def _raise_unless_personal(error: ServiceError) -> None:
    if error.image is None and error.code not in _PERSONAL:
        raise error
