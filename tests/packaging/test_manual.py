"""The manual's examples are run as they are written, against a service that is started as the README says."""

import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

from tests.harness import LiveService, environment
from tests.packaging import command_reference
from thenar.cli.demo import draw
from thenar.client import DEFAULT_URL, Client
from thenar.errors import ApiCode, LocalCode

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "models" / "README.md"]
THENAR = shlex.join([sys.executable, "-m", "thenar"])

needs_shell = pytest.mark.skipif(not (shutil.which("bash") and shutil.which("curl")), reason="needs bash and curl")


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def anchors_of(page):
    """As GitHub makes them of the headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def newcomer(tmp_path, monkeypatch):
    """Runs examples in one shell, in a new home. Only the port differs, and run.py's installing is left out."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run(blocks):
        as_shell = {"sh": "{}", "python": shlex.quote(sys.executable) + " - <<'END'\n{}END\n"}
        script = f'thenar() {{ {THENAR} "$@"; }}\n' + "".join(as_shell[kind].format(text) for kind, text in blocks)
        command = ["bash", "-ec", script.replace("python3 run.py", THENAR).replace(DEFAULT_URL, service.url)]
        shell = subprocess.run(command, cwd=tmp_path, env=environment(url=service.url), capture_output=True, text=True)
        assert shell.returncode == 0, shell.stdout + shell.stderr
        return shell.stdout

    with LiveService(data_dir=None, admin_key=None) as service:
        yield run


@needs_shell
def test_examples_of_the_readme_the_client_and_the_command_line(newcomer):
    (_, start), first_steps, *rest = examples("README.md")
    assert re.findall(r"^python3 run.py (\w+)", start, re.MULTILINE) == ["serve", "test", "demo"]
    identify = first_steps[1].splitlines()[-1]
    stranger = ("sh", identify.replace("alice/4.jpg", "bob/1.jpg") + "\n")
    printed = newcomer([first_steps, stranger, *rest, examples("docs/client.md")[0], *examples("docs/command-line.md")])
    expected = [
        '"samples":3',
        '"match":true,"user_id":"alice"',
        '"match":false',
        "Welcome, bob",
        "0 left out, 0 refusals",
        "Match: carol",
        "Deleted carol",
        "Open floor 3",
        "Deleted 1 user",
        "Open the door",
        "alice  and  unknown.jpg",
    ]
    assert re.search(".*".join(map(re.escape, expected)), printed, re.DOTALL), printed


@needs_shell
def test_examples_of_the_page_on_people(newcomer):
    printed = newcomer([("sh", "export THENAR_KEY=$(cat ~/.thenar/admin.key)\n"), *examples("docs/people.md")])
    expected = ["with 6 samples", '"attributes":{"name":"Alice"', '"reason":"suspended"', "Match: 2077", "user.delete"]
    assert re.search(".*".join(map(re.escape, expected)), printed, re.DOTALL), printed


def test_examples_of_the_library(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    draw(Path("palms"), people=2)
    for _, program in examples("docs/library.md") + examples("docs/architecture.md"):
        exec(program, {})
    assert re.search(
        r"True, with.* hand, of quality.*no_hand: .*palm_already_enrolled.*Welcome, alice",
        capsys.readouterr().out,
        re.S,
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [file for file, _ in targets if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in targets if anchor and anchor not in anchors_of(file)] == []


def test_each_error_code_has_one_row_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    cells = re.findall(r"^\|(?: \d{3} \|)? ((?:`[a-z_]+`,? )+)\|", manual, re.MULTILINE)
    rows = Counter(re.findall(r"[a-z_]+", " ".join(cells)))
    assert {code: rows[code] for code in (*get_args(ApiCode), *get_args(LocalCode)) if rows[code] != 1} == {}


def test_the_list_of_commands_is_current():
    assert command_reference.PAGE.read_text("utf-8") == command_reference.current_page(), command_reference.__doc__


def test_the_page_on_the_client_names_every_call():
    page = (ROOT / "docs" / "client.md").read_text("utf-8")
    assert [name for name in dir(Client) if not name.startswith("_") and not re.search(rf"[`.]{name}\b", page)] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/(.*?)\)", (ROOT / "README.md").read_text("utf-8").partition("## Manual")[2])
    assert sorted(listed) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))
