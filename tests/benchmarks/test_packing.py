"""The packing benchmark's workloads, and the gain of `balanced` on them."""

import gzip
import subprocess
import sys
from collections import Counter

import pytest

from benchmarks import alibaba, baselines, churn, huawei, packing
from tests.support.outside import ROOT, shared


@pytest.fixture
def traces():
    return shared("data/traces")


def test_pods_become_parts_and_ask_for_130_percent_of_the_gpus(traces):
    trace = traces / "alibaba-openb"
    hosts, pods = alibaba.hosts(trace), alibaba.requests(trace, "gpuspec33")
    assert (len(hosts), alibaba.gpu_capacity(hosts)) == (1213, 6_212_000)
    asked = [churn.totals(pod)[alibaba.GPU] for pod in pods]
    assert sum(asked[:-1]) < 1.3 * 6_212_000 <= sum(asked)
    once = pods[:8152]
    assert Counter(len(pod.get("parts", ())) for pod in once)[8] == 44
    assert sum(pod.get("traits") == ["in:CUSTOM_GPU_T4"] for pod in once) == 1291
    assert alibaba.requests(trace, "gpuspec33", shuffle=1)[:50] != pods[:50]


def test_departures_hold_demand_near_the_load_asked_for():
    fleet = {"hosts": [{"resources": {"VCPU": {"total": 100, "allocation_ratio": 4}}}]}
    requests = [{"name": str(n), "resources": {"VCPU": 2}} for n in range(20_000)]
    live, counts = set(), []
    for line in churn.with_departures(fleet, requests, load=0.5, seed=1):
        if "delete" in line:
            live.remove(line["delete"])
        else:
            live.add(line["name"])
        counts.append(len(live))
    assert 95 < sum(counts) / len(counts) < 105


def test_a_breach_voids_the_run(monkeypatch):
    fleet = {"hosts": [{"name": "h", "resources": {"VCPU": 2}}]}
    requests = [{"name": "a", "resources": {"VCPU": 2}}]
    monkeypatch.setattr(packing.checker, "INVENTORY", packing.checker.INVENTORY | {"reserved": 1})
    with pytest.raises(AssertionError, match="over capacity"):
        packing.simulate(fleet, requests, "balanced")


def test_balanced_refuses_the_least_under_churn():
    fleet, requests = churn.cloud(seed=5, hosts=36, requests=1000)
    for number, host in enumerate(fleet["hosts"]):
        host["labels"]["availability_zone"] = f"zone-{number // 12}"
    lines = churn.with_departures(fleet, requests, load=1.2, seed=5)
    refused = {
        strategy: sum(
            request["resources"]["VCPU"]
            for request, server in zip(
                requests, packing.simulate(fleet, lines, strategy), strict=True
            )
            if not server["host"]
        )
        for strategy in packing.STRATEGIES
    }
    assert refused.pop("balanced") < min(refused.values())


def test_baselines_give_the_figures_in_the_traces_notes(traces):
    placed = [packing.huawei_placed(traces, "C2", name) for name in baselines.NAMES]
    assert placed == [416, 108, 841, 479]


@pytest.mark.release
def test_huawei_targets(traces):
    assert sum(packing.huawei_placed(traces, name, "balanced") for name in huawei.SEQUENCES) > 9110


@pytest.mark.release
@pytest.mark.parametrize(
    ("pod_list", "to_beat"), list(zip(alibaba.LISTS, (95.4, 94.5, 87.25, 96.5), strict=True))
)
def test_alibaba_targets(traces, pod_list, to_beat):
    assert packing.gpus_allocated(traces, pod_list, "balanced") > to_beat


def test_gpu_hosts_are_kept_whole_where_pods_come_and_go(traces):
    trace = traces / "alibaba-openb"
    fleet = {"hosts": [host for host in alibaba.hosts(trace) if len(host["children"]) == 8][:24]}
    pods = alibaba.requests(trace, "default")[:1200]
    whole = [
        {"name": f"whole-{n}", "parts": [{"resources": {alibaba.GPU: 1000}}] * 8} for n in range(4)
    ]
    lines = churn.with_departures(fleet, pods, load=0.6, seed=1)
    assert all(server["host"] for server in packing.simulate(fleet, lines + whole, "balanced")[-4:])


def test_the_command_prints_a_table_for_other_lists_too(tmp_path):
    tables = {
        "node_list_gpu_node": "sn,cpu_milli,memory_mib,gpu,model\nn,9000,9000,2,T4\n",
        "pod_list_mine": "cpu_milli,memory_mib,num_gpu,gpu_milli\n100,100,1,300\n",
    }
    (tmp_path / "alibaba-openb").mkdir()
    for name, text in tables.items():
        (tmp_path / f"alibaba-openb/openb_{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    flags = "--only alibaba shuffles --lists mine --shuffles 2 --strategies best-fit balanced"
    command = [sys.executable, "-m", "benchmarks.packing", "--traces", tmp_path, *flags.split()]
    assert subprocess.check_output(command, cwd=ROOT, text=True).splitlines()[2:] == [
        "| Alibaba, % of GPU allocated, mine | 90.00 | 90.00 |  |",
        "| Alibaba, mean of 2 shuffles |  | 90.00 |  |",
    ]
