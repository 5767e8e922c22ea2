"""Flavors that test cpu_info:features: they work on what agents report, and become traits."""

import pytest

from berth.cpu.rewriting import to_traits
from tests.agent.machines import NEHALEM, linux_root
from tests.support.commands import Commands, use_environment
from tests.support.server import Server

FEATURES = "capabilities:cpu_info:features"


@pytest.mark.parametrize(
    ("test", "conditions", "left"),
    [
        ("<all-in> avx sse4.1 avx", "HW_CPU_X86_AVX HW_CPU_X86_SSE41", None),
        ("<all-in> avx2 pcid sse4 vaes", "HW_CPU_X86_AVX2", "<all-in> pcid sse4 vaes"),
        ("<in> aes", "in:HW_CPU_AARCH64_AES,HW_CPU_X86_AESNI", None),
        ("<or> vmx <or> svm", "in:HW_CPU_X86_SVM,HW_CPU_X86_VMX", None),
        ("<or> vmx <or> popcnt", "", "<or> vmx <or> popcnt"),
        ("s!= avx", "", "s!= avx"),
    ],
)
def test_only_exact_traits_replace_flags(test, conditions, left):
    assert to_traits(test, ["x86_64", "aarch64"]) == (conditions.split(), left)


def test_flavors_work_before_and_after_the_rewrite(tmp_path, monkeypatch, capsys):
    berth = Commands(capsys)
    with Server(tmp_path) as server, server.http(prefix="/v2.1") as nova:
        use_environment(monkeypatch, server.env)
        nova.headers["OpenStack-API-Version"] = "compute 2.61"
        for name, flags in {"old": "", "new": "avx aes pcid rtm"}.items():
            root = linux_root(tmp_path / name, f"{NEHALEM} {flags}")
            berth("agent --once --name", name, "--root", root)
        hypervisors = nova.get("/os-hypervisors/detail").json()["hypervisors"]
        assert ["avx" in each["cpu_info"]["features"] for each in hypervisors] == [False, True]
        # As when the guests' model lacks what the hardware has.
        traits = set(berth.json("host show new")["traits"]) - {"HW_CPU_X86_TSX"}
        with server.http() as http:
            http.post("/fleet", json={"hosts": [{"name": "new", "traits": sorted(traits)}]})

        def show(name):
            return nova.get(f"/flavors/{name}").json()["flavor"]

        tests = {"simd": "<all-in> avx aes pcid", "tsx": "<in> rtm", "plain": "<in> popcnt"}
        for name, test in tests.items():
            sizes = {"vcpus": 1, "ram": 64, "disk": 0, "swap": 512, "OS-FLV-EXT-DATA:ephemeral": 1}
            nova.post("/flavors", json={"flavor": {"id": name, "name": name, **sizes}})
            specs = {FEATURES: test, "hw:cpu_policy": "shared", "resources:DISK_GB": "0"}
            body = {"extra_specs": specs}
            nova.post(f"/flavors/{name}/os-extra_specs", json=body).raise_for_status()
        before = {name: show(name) for name in tests}
        assert berth.json("server place a --flavor simd")["servers"][0]["host"] == "new"

        assert "no host would match" in berth("flavor to-traits")
        assert "--apply" in berth.errors
        assert "admin" in berth.fails("flavor to-traits --apply --token alice:shop")
        assert {name: show(name) for name in tests} == before

        done = berth.json("flavor to-traits --apply")["rewrites"]
        assert [(r["flavor"], r["hosts_before"], r["hosts_after"]) for r in done] == [
            ("plain", 2, 2),
            ("simd", 1, 1),
            ("tsx", 1, 0),
        ]
        before["simd"]["extra_specs"] |= {
            FEATURES: "<all-in> pcid",
            "trait:HW_CPU_X86_AESNI": "required",
            "trait:HW_CPU_X86_AVX": "required",
        }
        assert {name: show(name) for name in tests} == before
        assert berth.json("server place b --flavor simd")["servers"][0]["host"] == "new"
