import pytest

from tests.users import client_of_new_gallery, photo
from thenar.client import Client


@pytest.fixture(scope="package")
def admin(live_service):
    with client_of_new_gallery(live_service) as admin:
        admin.enroll("asha", photo(1))
        yield admin


@pytest.fixture
def key(admin):
    """The least that a door needs. It is not `live`, so the door itself must ask for the check."""
    return admin.create_key("match", gallery=admin.gallery).key


@pytest.fixture
def client(live_service, key):
    with Client(live_service.url, key) as client:
        yield client
