"""`berth db`."""

import json
import signal

import pytest

from berth.cli.main import main
from berth.model.records import Secret
from berth.store import transfer
from tests.store.stores import names, put
from tests.support.databases import sql
from tests.support.fleets import racks
from tests.support.server import InProcess

PATHS = "/hosts", "/servers", "/events", "/decisions", "/audit"


@pytest.fixture
def db(capsys, monkeypatch, tmp_path):
    """Runs `berth db`, and returns its exit status and all that it printed."""
    monkeypatch.setenv("BERTH_HOME", str(tmp_path / "home"))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["db", *map(str, arguments)])
        return stop.value.code, "".join(capsys.readouterr())

    return run


def book(berth, count):
    request = {"name": "vm", "resources": {"VCPU": 1}, "count": count}
    berth.http().post("/servers", json=request).raise_for_status()


def test_sigterm_leaves_no_part_of_a_backup(db, tmp_path, monkeypatch):
    source, folder = tmp_path / "b.db", tmp_path / "backups"
    folder.mkdir()
    db("upgrade", "--db", source)
    monkeypatch.setattr(transfer, "_transfer", lambda *_: signal.raise_signal(signal.SIGTERM))
    former = signal.signal(signal.SIGTERM, lambda *_: pytest.fail("It would have been killed."))
    try:
        assert db("backup", folder / "monday.db", "--db", source)[0] == 130
    finally:
        signal.signal(signal.SIGTERM, former)
    assert list(folder.iterdir()) == []


def shown(berth):
    return [berth.http().get(path).raise_for_status().json() for path in PATHS]


def test_a_backup_is_restored_under_a_running_replica(db, database, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "_PAGE", 3)
    file = tmp_path / "out" / "monday.db"
    file.parent.mkdir()
    with InProcess(tmp_path, db=database) as berth:
        berth.http().post("/fleet", json={"hosts": racks(2, 2)}).raise_for_status()
        book(berth, 7)
        saved = shown(berth)
        status, text = db("backup", file, "--db", database)
        assert (status, "Saved 4 provider(s) and 7 server(s)" in text) == (0, True)
        assert (list(file.parent.iterdir()), file.stat().st_mode & 0o777) == ([file], 0o600)
        content = file.read_bytes()

        book(berth, 2)
        status, text = db("restore", file, "--db", database)
        assert (status, "--replace" in text, shown(berth) == saved) == (1, True, False)
        assert db("restore", file, "--db", database, "--replace")[0] == 0
        assert shown(berth) == saved
        book(berth, 1)
    assert file.read_bytes() == content


def test_a_copy_goes_through_all_three(db, new_database, tmp_path):
    source = new_database("sqlite")
    with InProcess(tmp_path, db=source) as berth:
        berth.http().post("/fleet", json={"hosts": racks(2, 2)}).raise_for_status()
        book(berth, 5)
        saved = shown(berth)
    for target in map(new_database, ["postgresql", "mariadb", "sqlite"]):
        status, text = db("copy", source, target, "--json")
        assert (status, json.loads(text)["rows"]["servers"]) == (0, 5)
        with InProcess(tmp_path, db=target) as berth:
            assert shown(berth) == saved
        source = target


def test_a_backup_is_of_one_moment(database, store_at, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "_PAGE", 1)
    store, file = store_at(database), str(tmp_path / "backup")

    def rewrite(_=None):
        def work(tx):
            value = str(tx.next_number("round"))
            for name in "abc":
                tx.put(Secret(name, value))

        store.write(work)

    rewrite()
    assert transfer.backup(database, file, replace=False, progress=rewrite).source_changed
    with store_at(file).read() as fleet:
        assert [secret.value for secret in fleet.all(Secret).values()] == ["1"] * 3


@pytest.mark.parametrize("damage", ["cut short", "bad row", "not a database"])
def test_a_damaged_backup_changes_nothing(db, database, store_at, tmp_path, damage):
    store, file = store_at(database), tmp_path / "backup"
    store.write(put("old", "x" * 100_000))
    db("backup", file, "--db", database)
    store.write(put("new"))
    if damage == "bad row":
        sql(file, "INSERT INTO servers VALUES ('s', '{}')")
    else:
        file.write_bytes(file.read_bytes()[:-50_000] if damage == "cut short" else b"hosts:\n" * 99)
    status, text = db("restore", file, "--db", database, "--replace")
    assert (status, text[:6]) == (1, "Error:")
    assert names(store_at(database)) == ["new", "old"]


def test_mistakes_are_explained_and_change_nothing(db, store_at, tmp_path):
    live, other, missing = (tmp_path / name for name in ("live.db", "other.db", "missing.db"))
    store_at(str(live)).write(put("live"))
    store_at(str(other)).write(put("other"))
    (notes := tmp_path / "notes").write_text("keep")
    for arguments, words in [
        (["backup", notes, "--db", live], "--replace"),
        (["backup", live, "--db", live, "--replace"], "both the source and the target"),
        (["backup", other, "--db", live, "--replace"], "in use"),
        (["backup", tmp_path / "b", "--db", missing], "There is no file"),
        (["backup", tmp_path / "none" / "b", "--db", live], "does not exist"),
        (["backup", "postgresql://u@127.0.0.1:1/x", "--db", live], "berth db copy"),
        (["restore", missing, "--db", live, "--replace"], "There is no file"),
        (["restore", notes, "--db", live, "--replace"], str(notes)),
        (["copy", live, notes, "--replace"], str(notes)),
        (["copy", live, live, "--replace"], "both the source and the target"),
    ]:
        status, text = db(*arguments)
        assert (status, words in text) == (1, True), text
    assert (notes.read_text(), missing.exists()) == ("keep", False)
    assert [names(store_at(str(path))) for path in (live, other)] == [["live"], ["other"]]


def test_upgrade_creates_the_schema_once(db, database):
    assert "Created schema" in db("upgrade", "--db", database)[1]
    assert "is up to date" in db("upgrade", "--db", database)[1]
