"""What must be the same on SQLite, PostgreSQL and MariaDB."""

from tests.support.server import InProcess

FLEET = {"hosts": [{"name": "n1", "resources": {"VCPU": 8}}]}


def test_a_replica_sees_what_another_booked(tmp_path, database):
    with InProcess(tmp_path, db=database) as one, InProcess(tmp_path, db=database) as two:
        one.http().post("/fleet", json=FLEET).raise_for_status()
        request = {"name": "a", "resources": {"VCPU": 5}}
        assert two.http().post("/servers", json=request).status_code == 201
        assert one.http().get("/servers/a").json()["host"] == "n1"
        assert one.http().post("/servers", json=request).status_code == 409
