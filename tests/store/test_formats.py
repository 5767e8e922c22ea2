"""Every version must open the databases of all earlier ones. make_format.py saved them."""

import json
import sqlite3
from contextlib import closing

import pytest

from berth.model.records import KINDS
from berth.store import tables, transfer
from tests.store.make_format import FORMATS, HEADERS
from tests.support.databases import sql
from tests.support.server import InProcess


def load(version, folder):
    path = str(folder / "saved.db")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((FORMATS / f"{version}.sql").read_text("utf-8"))
    return path


def known_then(now, then):
    """A reply without the fields that were added later."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_then, now, then))
    return now


def test_todays_format_is_saved_with_every_kind_of_record(tmp_path):
    saved = load(tables.VERSION, tmp_path)
    assert [name for name in KINDS if not sql(saved, f"SELECT id FROM {name}")] == []


@pytest.mark.parametrize("version", sorted(path.stem for path in FORMATS.glob("*.sql")))
def test_a_saved_database_still_says_the_same(version, database, tmp_path):
    saved, told = load(version, tmp_path), json.loads((FORMATS / f"{version}.json").read_text())
    if "://" in database:
        transfer.copy(saved, database, replace=False, progress=int)
    with InProcess(tmp_path, db=database if "://" in database else saved, auth="token") as berth:
        admin = berth.http(told["token"], "")
        for path, then in told["replies"].items():
            assert known_then(admin.get(path, headers=HEADERS).json(), then) == then, path
        again = admin.post(
            "/berth/v1/servers", json=told["request"], headers={"Idempotency-Key": "key"}
        )
        assert again.json()["servers"][0]["id"] in json.dumps(told["replies"])
        assert admin.post("/berth/v1/servers", json=told["request"]).status_code == 201
