import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.palms import drawn


def lay_out(files):
    for name, content in files.items():
        path = Path("people", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def samples(client):
    return {user.user_id: user.samples for user in client.list_users()}


def imported(thenar):
    outcome = thenar("import", "people", "--json")
    summary = json.loads(outcome.out)
    return outcome.code, summary, {Path(refusal["path"]).name: refusal["code"] for refusal in summary["refused"]}


def test_takes_any_names_and_ignores_litter(thenar, client):
    litter = ["007/Thumbs.db", "007/THUMBS.DB", "007/._1.png", "007/.DS_Store", ".DS_Store", "__MACOSX/007/._1.png"]
    lay_out(dict.fromkeys(litter, b"litter"))
    lay_out({"007/1.PNG": drawn(1), "007/visit 2/ладонь.Jpeg": drawn(1, 1), "007/no suffix": drawn(1, 2)})
    lay_out({"Jose\N{COMBINING ACUTE ACCENT}/1.png": drawn(2), "[x] 50%/1.png": drawn(3), "李/1.png": drawn(4)})
    code, _, refused = imported(thenar)
    assert (code, refused) == (0, {})
    assert samples(client) == {"007": 3, "José": 1, "[x] 50%": 1, "李": 1}


def test_goes_on_past_bad_files_and_lists_them(thenar, client):
    lay_out({"alice/0.txt": b"notes", "alice/1.png": drawn(1), "alice/2.png": drawn(1, 1)[:900], "stray.png": drawn(9)})
    lay_out({"alice/3.png": drawn(1, 2)})
    code, _, refused = imported(thenar)
    assert refused == {"0.txt": "unsupported_image", "2.png": "corrupt_image", "stray.png": "stray_file"}
    assert (code, samples(client)) == (0, {"alice": 2})


def test_a_file_past_the_size_limit_costs_only_itself(thenar, client):
    lay_out({"alice/1.png": drawn(1), "alice/2.mov": b"", "alice/3.png": drawn(1, 1)})
    os.truncate("people/alice/2.mov", 200_000_000)
    code, _, refused = imported(thenar)
    assert (code, refused, samples(client)) == (0, {"2.mov": "request_too_large"}, {"alice": 2})


def test_someone_left_out_is_an_error_but_stops_nobody_else(thenar, client):
    client.enroll("alice", drawn(1))
    client.enroll("bob", drawn(2))
    lay_out({"alias/1.png": drawn(1, 1), "bob/other.png": drawn(3), "carol/1.png": drawn(4), "dan/.DS_Store": b""})
    code, summary, refused = imported(thenar)
    assert (code, summary["left_out"]) == (2, ["alias", "bob", "dan"])
    assert sorted(refused.values()) == ["no_pictures", "palm_already_enrolled", "palm_mismatch"]
    assert samples(client) == {"alice": 1, "bob": 1, "carol": 1}


def test_running_again_adds_only_what_is_new(thenar, client):
    lay_out({f"alice/{shot}.png": drawn(1, shot) for shot in range(1, 13)} | {"bob/1.png": drawn(2)})
    counts = ("enrolled", "unchanged", "samples_added")
    assert [imported(thenar)[1][count] for count in counts] == [2, 0, 13]
    assert [imported(thenar)[1][count] for count in counts] == [0, 2, 0]
    lay_out({"alice/0.png": drawn(1, 0)})
    assert [imported(thenar)[1][count] for count in counts] == [1, 1, 1]
    assert samples(client) == {"alice": 13, "bob": 1}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file names and signals")
class TestOnLinux:
    def test_names_give_the_terminal_no_orders(self, thenar, client):
        lay_out({"\x1b[2Jeve/1.png": drawn(1), os.fsdecode(b"Jos\xe9/1.png"): drawn(2)})
        lay_out({"alice/1.png": drawn(3), "alice/\x1b]0;title\x07\n[red]": b"notes"})
        Path("people/alice/link").symlink_to("nowhere")
        outcome = thenar("import", "people")
        assert "\x1b" not in outcome.out + outcome.err
        assert r"alice/\x1b]0;title\x07\n[red]: " in outcome.out
        assert "4 refusals" in outcome.out
        assert samples(client) == {"alice": 1}

    def test_can_be_interrupted_and_resumed(self, thenar, client):
        lay_out({f"{user}/{shot}.png": drawn(user, shot) for user in range(60) for shot in range(2)})
        with subprocess.Popen([sys.executable, "-m", "thenar", "import", "people"], stderr=subprocess.PIPE) as process:
            while not samples(client) and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert b"Run the same command" in process.stderr.read()
        assert 0 < len(samples(client)) < 60
        assert imported(thenar)[0] == 0
        assert samples(client) == {str(user): 2 for user in range(60)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "not a folder"),
        (["people/alice"], "holds no folders"),
        (["people", "--gallery", "other"], "gallery"),
    ],
)
def test_a_fault_that_meets_everyone_is_one_line(thenar, arguments, message):
    lay_out({"alice/1.png": drawn(1), "bob/1.png": drawn(2)})
    outcome = thenar("import", *arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
