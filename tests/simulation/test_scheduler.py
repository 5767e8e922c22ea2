import pytest

import berth

FLEET = {
    "hosts": [{"name": name, "resources": {"VCPU": 4}} for name in ("n1", "n2", "n3")],
    "groups": [{"name": "db", "rules": [{"policy": "anti-affinity"}]}],
}
DB = {"name": "db", "count": 2, "resources": {"VCPU": 3}, "group": "db"}


def test_servers_are_placed_moved_and_deleted():
    scheduler = berth.Scheduler(FLEET)
    assert [choice.host for choice in scheduler.explain(DB).choices] == ["n1", "n2"]
    assert scheduler.servers() == []
    assert scheduler.place(berth.Request(**DB)) == scheduler.servers()
    assert scheduler.move("db-1").host == "n3"
    with pytest.raises(berth.NoValidHost):
        scheduler.move("db-1", host="n2")
    with pytest.raises(berth.Invalid, match="as text, not as ServerView"):
        scheduler.delete(scheduler.servers()[1])
    scheduler.delete("db-2")
    assert [host.resources["VCPU"].used for host in scheduler.hosts()] == [0, 0, 3]
    assert scheduler.group("db").members == 1


def test_a_refused_request_books_nothing():
    scheduler = berth.Scheduler(FLEET)
    with pytest.raises(berth.NoValidHost) as error:
        scheduler.place(DB | {"count": 4, "resources": {"VCPU": 1}})
    assert error.value.refusal.cause == "group"
    assert scheduler.servers() == []


def test_input_is_checked_even_when_it_comes_as_a_struct():
    with pytest.raises(berth.Invalid, match=r"resources\.VCPU: Expected a whole number"):
        berth.Scheduler(FLEET).place(berth.Request("a", resources={"VCPU": -1}))


def test_a_wrong_file_is_located_and_changes_nothing(tmp_path):
    path = tmp_path / "fleet.csv"
    path.write_text("name,traits\nn4,\nn5,HW_CPU_X86_AVX_2\n")
    scheduler = berth.Scheduler(FLEET)
    with pytest.raises(berth.Invalid, match=r"line 3, traits: .* Did you mean HW_CPU_X86_AVX2"):
        scheduler.apply(path)
    assert len(scheduler.hosts()) == 3
