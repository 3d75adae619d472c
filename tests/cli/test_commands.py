import json
import os
import socket
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
import typer.core

from tests.palms import drawn, png
from tests.users import AWKWARD_IDS
from thenar.cli.main import app


@pytest.fixture(autouse=True)
def pictures(thenar):
    for name, identity, shot in [("a0", 1, 0), ("a1", 1, 1), ("a2", 1, 2), ("b0", 2, 0), ("b1", 2, 1)]:
        Path(name).write_bytes(drawn(identity, shot))


def assert_one_line_failure(outcome, containing):
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert containing in outcome.err


def test_exit_codes_tell_match_from_no_match_from_error(thenar):
    assert thenar("enroll", "alice", "a0", "a1").code == 0
    assert [thenar("identify", name).code for name in ("a2", "b0", "absent")] == [0, 1, 2]
    assert [thenar("verify", *pair).code for pair in [("alice", "a2"), ("alice", "b0"), ("bob", "b0")]] == [0, 1, 2]
    assert [thenar("compare", "a0", name, "--capture", "roi").code for name in ("a1", "b0", "absent")] == [0, 1, 2]
    assert [thenar("delete", "alice").code for _ in range(2)] == [0, 2]
    assert thenar("identify", "--no-such-option").code == 2


def test_a_failed_verification_does_not_read_as_a_match(thenar):
    thenar("enroll", "alice", "a0")
    assert thenar("verify", "alice", "b0").out.startswith("No match (score 0.")


@pytest.mark.parametrize("user_id", ["-h", "--help"])
def test_a_user_id_that_asks_for_help_is_not_a_match(thenar, user_id):
    assert_one_line_failure(thenar("verify", user_id, "a0"), "put -- before")
    thenar("enroll", "--", user_id, "a0")
    assert [thenar("verify", "--", user_id, name).code for name in ("a1", "b0")] == [0, 1]


def test_json_is_the_answer_or_the_error(thenar):
    assert json.loads(thenar("enroll", "alice", "a0", "--json").out)["samples"] == 1
    assert json.loads(thenar("enroll", "alice", "a1", "--append", "--json").out)["samples"] == 2
    assert json.loads(thenar("identify", "a2", "--json", "--threshold", "0.52").out)["threshold"] == 0.52
    assert json.loads(thenar("enroll", "alice", "b0", "--json").out)["code"] == "user_exists"
    deleted = json.loads(thenar("delete", "alice", "--json").out)
    assert deleted == {"user_id": "alice", "deleted": True, "also_in": [], "not_searched": 0}


@pytest.mark.parametrize("user_id", AWKWARD_IDS)
def test_any_id_stays_text(thenar, user_id):
    assert thenar("enroll", user_id, "a0").out.startswith(f"Enrolled {user_id} in ")
    assert thenar("identify", "a1").out.startswith(f"Match: {user_id} (")
    assert json.loads(thenar("verify", user_id, "a1", "--json").out)["user_id"] == user_id
    assert thenar("users").out == f"{user_id}\n"
    assert thenar("delete", user_id).out == f"Deleted {user_id}\n"


def test_the_file_at_fault_is_named_and_gives_the_terminal_no_orders(thenar):
    Path("\x1b[2J\nnotes").write_text("not a picture")
    assert_one_line_failure(thenar("enroll", "alice", "a0", "\x1b[2J\nnotes"), r"\x1b[2J\nnotes: ")


def test_a_conflict_names_the_options_that_settle_it(thenar):
    assert_one_line_failure(thenar("enroll", "alice", "a0", "b0"), "--other-hand")
    thenar("enroll", "alice", "a0")
    assert_one_line_failure(thenar("enroll", "alice", "a1"), "--append")
    assert_one_line_failure(thenar("enroll", "alice", "a1", "--other-hand"), "--append")
    assert_one_line_failure(thenar("enroll", "alice", "b0", "--append"), "b0: This palm does not match")
    assert thenar("enroll", "alice", "b0", "--other-hand").code == 0


def test_an_id_is_no_pattern_for_files_on_windows(thenar, client, monkeypatch):
    client.enroll("a0", drawn(1))
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert_one_line_failure(thenar("delete", "[a]0"), "unknown_user")


def test_a_burst_is_one_attempt(thenar):
    assert thenar("enroll", "alice", "a0", "a1", "--burst").code == 0
    assert thenar("identify", "a1", "a2", "--burst").code == 0
    assert_one_line_failure(thenar("verify", "alice", "a1", "a2", "--burst", "--live"), "not_live")


def test_compare_needs_no_service_and_scores_as_one_does(thenar, live_service, monkeypatch):
    served = json.loads(thenar("compare", "a0", "a1", "--json", "--url", live_service.url).out)
    monkeypatch.delenv("THENAR_KEY")
    local = json.loads(thenar("compare", "a0", "a1", "--json").out)
    assert local == {"match": True, "score": pytest.approx(served["score"], abs=1e-3), "threshold": 0.5}
    Path("notes").write_text("not a picture")
    assert_one_line_failure(thenar("compare", "a0", "notes"), "notes: ")
    assert_one_line_failure(thenar("compare", "a0", "a1", "--capture", "hand"), "wrong_capture")
    assert_one_line_failure(thenar("compare", "a0"), "two pictures")


def test_compare_writes_a_private_picture_and_never_over_its_input(thenar):
    Path("a0").rename("a0.png")
    assert_one_line_failure(thenar("compare", "a0.png", "a1", "--picture", "./a0.png"), "another name")
    assert_one_line_failure(thenar("compare", "a0.png", "a1", "--picture", "why.txt"), ".png")
    assert thenar("compare", "a0.png", "b0", "--picture", "why.JPG").code == 1
    with PIL.Image.open("why.JPG") as picture:
        assert picture.format == "JPEG"
    assert os.name != "posix" or Path("why.JPG").stat().st_mode & 0o077 == 0


def test_inspect_gives_the_quality_or_the_advice(thenar):
    Path("black").write_bytes(png(np.zeros((128, 128), np.uint8)))
    usable, unusable = thenar("inspect", "a0"), thenar("inspect", "black")
    assert (usable.code, unusable.code) == (0, 2)
    assert usable.out.startswith("Usable, quality ")
    assert unusable.out.startswith("Not usable: ")


def test_an_unreachable_service_is_one_line(thenar):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{nobody.getsockname()[1]}"
        assert_one_line_failure(thenar("identify", "a0", "--url", url), f"No answer from {url}")


@pytest.mark.parametrize(("key", "message"), [("not-the-key", "key"), ("", "THENAR_KEY")])
def test_a_wrong_or_missing_key_is_one_line(thenar, monkeypatch, key, message):
    monkeypatch.setenv("THENAR_KEY", key)
    assert_one_line_failure(thenar("identify", "a0"), message)


def test_several_pictures_are_not_cut_down_to_the_first(thenar):
    assert_one_line_failure(thenar("identify", "a0", "b0"), "one picture")


def test_a_gallery_with_bands_and_a_key_for_it(thenar, live_service, client, monkeypatch):
    gallery, bands = f"{client.gallery}-bands", ["--band", "green", "--band", "nir"]
    monkeypatch.setenv("THENAR_KEY", live_service.admin_key)
    assert thenar("create-gallery", gallery, "--capture", "roi", *bands).code == 0
    monkeypatch.setenv("THENAR_KEY", thenar("create-key", "enroll", "--gallery", gallery).out)
    assert_one_line_failure(thenar("enroll", "alice", "a0", "b0", "a1", *bands), "one file for each")
    assert thenar("enroll", "alice", "a0", "b0", *bands).code == 0
    assert thenar("identify", "a1", "b1", *bands).code == 0


@pytest.mark.parametrize("command", [command.name for command in app.registered_commands])
def test_every_command_has_help_and_a_place_in_the_manual(thenar, command):
    outcome = thenar(command, "--help")
    assert outcome.code == 0
    assert f"thenar {command}" in outcome.out
    assert f"| `{command}" in (Path(__file__).parents[2] / "docs" / "command-line.md").read_text("utf-8")


def test_draw_overwrites_nothing(thenar):
    assert_one_line_failure(thenar("draw", "."), "not empty")
