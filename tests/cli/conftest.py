import sys
from typing import NamedTuple

import pytest

from tests.users import client_of_new_gallery
from thenar.cli.main import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def client(live_service):
    with client_of_new_gallery(live_service, capture="roi") as client:
        yield client


@pytest.fixture
def thenar(live_service, client, tmp_path, monkeypatch, capsys):
    """Run the command in an empty directory, with an admin key that is tied to the client's gallery."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("THENAR_URL", live_service.url)
    monkeypatch.setenv("THENAR_KEY", client.create_key("admin", gallery=client.gallery).key)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["thenar", *arguments])
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code, *capsys.readouterr())

    return run
