import os

import pytest

from thenar.testing import LiveService, Postgres, postgres_programs


def lacking(program):
    """Skip a test that needs it, but not in CI."""
    stop = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
    stop(f"needs {program}: install it")


@pytest.fixture(scope="session")
def live_service(tmp_path_factory):
    """One `thenar serve` on SQLite for the whole run. Each test makes a gallery of its own in it."""
    with LiveService(tmp_path_factory.mktemp("service")) as service:
        yield service


@pytest.fixture(scope="session")
def postgres():
    if postgres_programs() is None:
        lacking("Postgres, with `initdb` on the PATH or under /usr/lib/postgresql")
    with Postgres() as server:
        yield server
