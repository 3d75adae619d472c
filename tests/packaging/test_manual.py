"""The manual's examples are run as they are written, against a service that is started as the README says."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "models" / "README.md"]
THENAR = shlex.join([sys.executable, "-m", "thenar"])

needs_shell = pytest.mark.skipif(not (shutil.which("bash") and shutil.which("curl")), reason="needs bash and curl")


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def newcomer(tmp_path_factory):
    """Runs examples in one shell, in a new home. Only the port differs, and run.py's installing is left out."""
    home = tmp_path_factory.mktemp("home")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("THENAR_")}
    environment |= {"HOME": str(home), "THENAR_URL": url, "no_proxy": "127.0.0.1"}

    def run(blocks):
        as_shell = {"sh": "{}", "python": shlex.quote(sys.executable) + " - <<'END'\n{}END\n"}
        script = f'thenar() {{ {THENAR} "$@"; }}\n' + "".join(as_shell[kind].format(text) for kind, text in blocks)
        script = script.replace("python3 run.py", THENAR).replace("http://127.0.0.1:8000", url)
        shell = subprocess.run(["bash", "-ec", script], cwd=home, env=environment, capture_output=True, text=True)
        assert shell.returncode == 0, shell.stdout + shell.stderr
        return shell.stdout

    with subprocess.Popen([*shlex.split(THENAR), "serve", "--port", str(port)], cwd=home, env=environment) as service:
        try:
            while not is_ready(url):
                assert service.poll() is None
                time.sleep(0.1)
            yield run
        finally:
            service.terminate()


def is_ready(url):
    try:
        return httpx.get(f"{url}/readyz", trust_env=False).is_success
    except httpx.TransportError:
        return False


@needs_shell
def test_examples_of_the_readme_the_client_and_the_command_line(newcomer):
    (_, start), first_steps, *rest = examples("README.md")
    assert re.findall(r"^python3 run.py (\w+)", start, re.MULTILINE) == ["serve", "test", "demo"]
    identify = first_steps[1].splitlines()[-1]
    stranger = ("sh", identify.replace("alice/4.jpg", "bob/1.jpg") + "\n")
    printed = newcomer([first_steps, stranger, *rest, *examples("docs/client.md"), *examples("docs/command-line.md")])
    expected = [
        '"samples":3',
        '"match":true,"user_id":"alice"',
        '"match":false',
        "Welcome, bob",
        "0 left out, 0 refusals",
        "Match: carol",
        "Deleted carol",
        "Open\n",
        "Open the door",
    ]
    assert re.search(".*".join(map(re.escape, expected)), printed, re.DOTALL), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*\]\(docs/(.*)\)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))
