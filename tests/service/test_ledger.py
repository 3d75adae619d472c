"""Putting a backup back, and repeating the erasures and revocations that it has undone."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.palms import drawn
from tests.service.calls import Caller, direct, in_process, refusal, settings_for, shots
from tests.service.test_release_0_1_0 import filled, picture
from thenar.errors import ThenarError
from thenar.service import erasure, reapplying, transfer
from thenar.store import ledger
from thenar.testing import ADMIN_KEY, SECRET, postgres_programs, thenar, wait_until


@contextmanager
def rolled_back(settings, postgres):
    """Back up a database that is not in use, as the manual says, and put the backup back when the block ends."""
    if url := settings.database_url:
        schema = url.rpartition("%3D")[2]
        dump = subprocess.check_output([postgres_programs() / "pg_dump", "--schema", schema, url])
        yield
        postgres.execute(f"DROP SCHEMA {schema} CASCADE")
        subprocess.run([postgres_programs() / "psql", "-v", "ON_ERROR_STOP=1", url], input=dump, check=True)
    else:
        copy = shutil.copy(settings.data_dir / "thenar.db", settings.data_dir / "copy.db")
        yield
        shutil.copy(copy, settings.data_dir / "thenar.db")


def apply_ledger(settings, *arguments):
    where = {"data_dir": settings.data_dir, "database_url": settings.database_url}
    return thenar("apply-ledger", *arguments, secret=SECRET, admin_key=ADMIN_KEY, **where)


def apply(service):
    return reapplying.apply(service.service, ledger.read(service.service.ledger.file)[0])


def change(caller, user_id, /, **changes):
    caller.request("PATCH", f"/users/{user_id}", params={"gallery": caller.gallery}, json=changes).raise_for_status()


def test_nobody_escapes_their_erasure_and_nobody_else_is_lost(settings, postgres, caplog):
    with in_process(settings) as client:
        admin = Caller(client).in_new_gallery("gym")
        closed = admin.in_new_gallery("closed")
        admin.in_new_gallery("annex").enroll("saved", shots(20, 0))
        closed.enroll("guest", shots(21, 0))
        names = ["stays", "deleted", "renamed", "moved", "batch-1", "batch-2", "replaced", "two-hands"]
        for palm, user_id in enumerate(names):
            admin.enroll(user_id, shots(palm, 0)).raise_for_status()
        second_palm = admin.enroll("two-hands", shots(10, 0), other_hand="true").json()["palms"][1]["id"]
        keys = [admin.with_key("match").key, admin.with_key("match", gallery="annex").key, admin.with_key("match").key]

    with rolled_back(settings, postgres), in_process(settings) as client:
        admin, annex = Caller(client, gallery="gym"), Caller(client, gallery="annex")
        change(admin, "renamed", user_id="new-name")
        change(admin, "stays", user_id="renamed")  # the name of someone erased, in the backup
        change(admin, "moved", gallery="closed")
        change(annex, "saved", gallery="gym")
        revoked = Caller(client, keys[0]).get("/whoami").json()["key_id"]
        for reply in (
            admin.delete("deleted"),
            admin.delete("new-name"),
            admin.post("/erasures", gallery="gym", user_ids=["batch-1", "batch-2"]),
            admin.enroll("replaced", shots(11, 0), replace="true"),
            admin.request("DELETE", f"/users/two-hands/palms/{second_palm}?gallery=gym"),
            admin.request("DELETE", "/galleries/closed"),
            admin.request("DELETE", "/galleries/annex"),
            admin.request("DELETE", f"/keys/{revoked}"),
        ):
            reply.raise_for_status()
        written = (settings.data_dir / "ledger.jsonl").read_text()
        assert '"key.revoke"' in written
        assert not any(f'"{text}"' in written for text in [*names, *keys])

    with in_process(settings) as client:
        admin = Caller(client, gallery="gym")
        assert "ledger is ahead" in caplog.text
        assert "Would erase user moved in gallery gym" in apply_ledger(settings, "--dry-run").stdout
        assert sorted(admin.users()) == sorted(names)
        admin.delete("deleted").raise_for_status()
        admin.enroll("deleted", shots(1, 0)).raise_for_status()  # anew, from the very same file

        assert "Erased 1 palm of user two-hands in gallery gym" in apply_ledger(settings).stdout
        assert admin.users() == {"stays": 1, "deleted": 1, "two-hands": 1}
        assert [admin.who(palm) for palm in (0, 2, 3, 7, 10)] == ["stays", None, None, "two-hands", None]
        assert [each["name"] for each in admin.get("/galleries").json()["items"]] == ["annex", "default", "gym"]
        assert Caller(client, gallery="annex").who(20) == "saved"
        assert [Caller(client, key).get("/whoami").status_code for key in keys] == [401, 401, 200]
    with direct(settings) as service:
        assert not service.service.ledger.is_ahead()
        assert apply(service) == reapplying.Applied(keys=[])


def test_an_archive_does_not_bring_back_the_erased_but_may_bring_back_a_gallery(tmp_path):
    with direct(settings_for(tmp_path)) as service:
        for palm in (1, 2):
            service.enroll(str(palm), shots(palm, 0))
        transfer.export(service.service.store, tmp_path / "archive", SECRET, ["crops"])
        service.delete("1")
        erasure.delete_gallery(service.service, service.key, name="crops")
        transfer.restore(service.service, tmp_path / "archive", SECRET)
        apply(service)
        assert (service.who(1), service.who(2)) == (None, "2")


def test_a_revoked_key_that_is_still_in_the_settings_stays_revoked(tmp_path):
    later = settings_for(tmp_path, admin_key="a-later-admin-key")
    with direct(settings_for(tmp_path)):
        pass
    with rolled_back(later, None), in_process(later) as client:
        leaked = Caller(client, "a-later-admin-key")
        key_id = leaked.get("/whoami").json()["key_id"]
        leaked.with_key("admin").request("DELETE", f"/keys/{key_id}").raise_for_status()
    assert thenar("apply-ledger", data_dir=tmp_path, secret=SECRET, admin_key="a-later-admin-key").returncode == 0
    with in_process(later) as client:
        assert refusal(Caller(client, "a-later-admin-key").get("/keys")) == (401, "unauthorized")


def test_every_replica_keeps_the_whole_ledger_and_mends_its_file(tmp_path):
    file = tmp_path / "elsewhere" / "ledger"
    with direct(settings_for(tmp_path)) as service:

        def erase(palm):
            service.enroll(str(palm), shots(palm, 0))
            service.delete(str(palm))
            return ledger.read(service.service.ledger.file)[0]

        entries = erase(1)
        with in_process(settings_for(tmp_path, ledger_file=file)):
            wait_until(lambda: ledger.read(file) == (entries, []))
            file.write_bytes(file.read_bytes()[:-9])  # as a crash would leave it
            entries = erase(2)
            wait_until(lambda: ledger.read(file) == (entries, [1]))
            file.unlink()
            wait_until(lambda: file.exists() and ledger.read(file) == (entries, []))
    assert len(entries) == 2


def test_a_ledger_that_cannot_be_written_is_reported_and_fails_no_erasure(tmp_path):
    (tmp_path / "ledger.jsonl").mkdir()
    with pytest.raises(ThenarError, match="THENAR_LEDGER_FILE"), direct(settings_for(tmp_path, ledger_file=tmp_path)):
        pass
    with in_process(settings_for(tmp_path)) as client:
        admin = Caller(client).in_new_gallery("door")
        admin.enroll("alice", [drawn(1)])
        assert admin.delete("alice").status_code == 204
        assert "thenar_ledger_failures_total 0.0" not in admin.get("/metrics").text
        (tmp_path / "ledger.jsonl").rmdir()
        wait_until(lambda: (tmp_path / "ledger.jsonl").exists() and ledger.read(tmp_path / "ledger.jsonl")[0])


def test_a_backup_from_the_first_release_is_covered_too(tmp_path):
    settings = filled(settings_for(tmp_path))
    with rolled_back(settings, None), in_process(settings) as client:
        wait_until(lambda: client.get("/readyz").is_success)
        admin = Caller(client, gallery="crops")
        admin.delete_palm("three", admin.user("three").json()["palms"][0]["id"]).raise_for_status()
        admin.post("/erasures", gallery="crops", user_ids=["alice"]).raise_for_status()
    with direct(settings) as service:
        apply(service)
    with in_process(settings) as client:
        wait_until(lambda: client.get("/readyz").is_success)
        admin = Caller(client, gallery="crops")
        assert admin.users() == {"/alice": 1, "three": 2}
        found = [admin.identify(picture(f"crop-{palm}-3.png")).json()["user_id"] for palm in (1, 2, 3, 4)]
        assert found == [None, "/alice", None, "three"]
