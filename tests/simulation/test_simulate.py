import csv
import json
import random
from pathlib import Path

import pytest

from benchmarks import checker
from tests.numa.layouts import guest, numa_host
from tests.support.commands import Commands


@pytest.fixture
def berth(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("fleet.csv").write_text("name,VCPU,row\nn1,4,a\nn2,4,b\n")
    return Commands(capsys)


def write_lines(*lines):
    Path("requests").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def cores(name, amount, **more):
    return {"name": name, "resources": {"VCPU": amount}, **more}


def results():
    return [json.loads(line) for line in Path("out").read_text().splitlines()]


def test_every_server_gets_a_line_and_deletions_get_none(berth):
    write_lines(
        cores("a", 4, count=2),
        cores("b", 1, count=2),
        {"delete": "b-1"},
        {"delete": "a-2"},
        cores("c", 2),
        cores("d", 1, traits=["HW_CPU_X86_AVX"]),
    )
    summary = berth.json("simulate fleet.csv requests --out out")
    assert [(line["name"], line["host"]) for line in results()] == [
        *[("a-1", "n1"), ("a-2", "n2"), ("b-1", None), ("b-2", None)],
        *[("c", "n2"), ("d", None)],
    ]
    assert results()[4]["allocations"] == {"n2": {"VCPU": 2}}
    assert (summary["placed"], summary["refused"], summary["deleted"]) == (3, 3, 1)
    assert summary["refused_by_cause"] == {"capacity": 2, "traits": 1}
    assert summary["resources"] == {"VCPU": {"capacity": 8, "used": 6}}
    first = results()
    text = berth("simulate fleet.csv requests --out out")
    assert results() == first
    for expected in ("3 (capacity 2, traits 1)", "75.0%", "decisions a second", "refusal: b-1"):
        assert expected in text


def test_a_csv_column_named_as_a_label_is_a_condition(berth):
    Path("requests").write_text("name;vcpu;Row;Remarks\nx;1;b;checked\n")
    berth("simulate fleet.csv requests --out out")
    assert [(line["host"], line["metadata"]) for line in results()] == [
        ("n2", {"remarks": "checked"})
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (cores("b", 1, traits=["HW_CPU_X86_AVX_2"]), "traits[0]: Unknown trait"),
        (cores("b", 1, group="db"), "group: There is no group 'db'"),
        ({"delete": "web"}, "delete: The lines above leave no server 'web'. Did you mean web-"),
        ({"delete": "web-1"}, "delete: 2 servers are named 'web-1'"),
    ],
)
def test_a_wrong_line_is_named_and_nothing_is_written(berth, line, message):
    write_lines(cores("web", 1, count=2), cores("web-1", 1), line)
    assert f"requests, line 3, {message}" in berth.fails("simulate fleet.csv requests --out out")
    assert not Path("out").exists()


def test_the_output_cannot_replace_an_input(berth):
    write_lines(cores("a", 1))
    assert "one of the inputs" in berth.fails("simulate fleet.csv requests --out ./requests")


def mixed_fleet(rng):
    def host(n):
        node = {"VCPU": {"total": 8, "reserved": 2, "allocation_ratio": 1.5, "max_unit": 6}}
        return {
            "name": f"n{n}",
            "resources": {"MEMORY_MB": {"total": 32, "step_size": rng.choice([1, 2])}},
            "traits": rng.sample(["HW_CPU_X86_AVX", "HW_CPU_X86_AVX2"], rng.randrange(3)),
            "labels": {"rack": n % 5, "row": n % 2} if n % 7 else {},
            "children": [{"name": f"n{n}-{i}", "resources": node} for i in range(2)],
        }

    rules = {
        "apart": [{"policy": "anti-affinity", "scope": "rack", "max": 2}],
        "near": [{"policy": "affinity", "scope": "row"}, {"policy": "anti-affinity"}],
    }
    groups = [{"name": name, "rules": rules[name]} for name in rules]
    return {"hosts": [host(n) for n in range(20)], "groups": groups}


def mixed_requests(rng):
    present = []
    for n in range(200):
        if present and rng.random() < 0.3:
            yield {"delete": present.pop(rng.randrange(len(present)))}
            continue
        present.append(f"s{n}")
        yield {
            "name": f"s{n}",
            "resources": {"MEMORY_MB": rng.randint(1, 8)},
            "parts": [{"resources": {"VCPU": rng.randint(1, 7)}}] * rng.randint(1, 2),
            "traits": rng.choice([[], ["HW_CPU_X86_AVX"], ["!HW_CPU_X86_AVX2"]]),
            "labels": rng.choice([{}, {}, {"rack": "!in:0,1"}]),
            **rng.choice([{}, {"group": "near"}, {"group": "apart", "partition": n % 4}]),
        }


@pytest.mark.parametrize("strategy", ["balanced", "pack", "spread"])
def test_the_checker_finds_no_breach_in_a_mixed_workload_with_churn(berth, strategy):
    rng = random.Random(1)
    Path("fleet.json").write_text(json.dumps(mixed_fleet(rng)))
    write_lines(*mixed_requests(rng))
    summary = berth.json("simulate fleet.json requests --out out --strategy", strategy)
    report = checker.check_files(Path("fleet.json"), Path("requests"), Path("out"))
    assert report == checker.Report(summary["placed"], summary["refused"], [])
    assert report.placed > report.refused > 0


def test_a_name_that_was_refused_and_tried_again_can_be_deleted(berth):
    write_lines(cores("a", 9), cores("a", 4), {"delete": "a"}, cores("b", 4, count=2))
    berth("simulate fleet.csv requests --out out")
    assert [line["host"] for line in results()] == [None, "n1", "n1", "n2"]


def test_an_unknown_strategy_is_a_usage_error(berth):
    write_lines(cores("a", 1))
    said = berth.fails("simulate fleet.csv requests --strategy pakc", status=2)
    assert "Did you mean pack?" in said


def test_a_table_of_results_has_each_nodes_pins(berth):
    Path("fleet.json").write_text(json.dumps({"hosts": [numa_host("n1")]}))
    write_lines({"name": "db", **guest(4, 2048, numa_nodes=2)}, cores("web", 1))
    berth("simulate fleet.json requests --out out.csv")
    db, web = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert {key: value for key, value in db.items() if key.startswith("numa")} == {
        "numa0_cpus": "0 1",
        "numa0_memory_mb": "1024",
        "numa0_page_size_kb": "4",
        "numa1_cpus": "100 101",
        "numa1_memory_mb": "1024",
        "numa1_page_size_kb": "4",
    }
    assert (web["host"], web["numa0_cpus"]) == ("n1", "")
