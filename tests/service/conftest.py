import uuid

import pytest

from tests.harness.quick_keys import derive_keys_quickly
from tests.service.calls import Caller, in_process, settings_for
from thenar.store.galleries import weights

derive_keys_quickly()


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def backend(request):
    """Gives a function that makes the URL of a new database: None for SQLite in the data folder."""
    return request.getfixturevalue("postgres").new_database if request.param == "postgres" else lambda: None


@pytest.fixture(scope="session")
def app_client(backend, tmp_path_factory):
    with in_process(settings_for(tmp_path_factory.mktemp("data"), backend())) as client:
        yield client


@pytest.fixture
def admin(app_client):
    """The admin of a shared service, with a new gallery of ready crops. It goes afterwards, with any named after it."""
    caller = Caller(app_client).in_new_gallery(f"test-{uuid.uuid4().hex[:8]}")
    yield caller
    for gallery in caller.get("/whoami").json()["galleries"]:
        if gallery["name"].startswith(caller.gallery):
            caller.request("DELETE", f"/galleries/{gallery['name']}")


@pytest.fixture
def settings(backend, tmp_path):
    """For a test that needs a database to itself."""
    return settings_for(tmp_path, backend())


@pytest.fixture
def early_matrix(monkeypatch):
    """A gallery of four samples stores and solves a whole matrix, as one of many thousands would."""
    monkeypatch.setattr(weights, "MATRIX_SAMPLES", 4)
    monkeypatch.setattr(weights, "REWRITE_SAMPLES", 4)
