"""The manual's list of commands. To bring it up to date: python -m tests.packaging.command_reference"""

import re
from itertools import groupby
from pathlib import Path

from typer.main import get_command

from thenar.cli.main import app

PAGE = Path(__file__).parents[2] / "docs" / "command-line.md"


def row_of(command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    usage = " ".join([command.name, *map(placeholder_of, arguments)])
    summary = re.split(r"(?<=\.)\s", command.help)[0]
    return f"| `{usage}` | {summary} |"


def placeholder_of(argument):
    name = (argument.metavar or argument.name.upper()).strip("[.]") + ("..." if argument.nargs == -1 else "")
    return name if argument.required else f"[{name}]"


def current_page():
    panels = groupby(get_command(app).commands.values(), key=lambda command: command.rich_help_panel)
    tables = "\n\n".join(
        "\n".join([f"| {panel} | |", "|---|---|", *map(row_of, commands)]) for panel, commands in panels
    )
    return re.sub(r"(?s)(?<=<!-- commands -->).*(?=<!-- end -->)", lambda _: f"\n{tables}\n", PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
