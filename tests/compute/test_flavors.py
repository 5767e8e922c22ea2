"""Extra specs: what they mean, and how they read through the other APIs."""

import pytest

from berth.model.operators import passes
from tests.compute.cloud import mogan_body, nova_body

SPECS = "/v2.1/flavors/{}/os-extra_specs"


@pytest.mark.parametrize(
    ("test", "passing", "failing"),
    [
        ("a b", "a b", "a"),
        ("= 4", "5", "3"),
        ("== 4", "4.0", "5"),
        ("!= 4", "5", "many"),
        (">= 4", "10", "3"),
        ("<= 4", "4", "10"),
        ("s== 4", "4", "4.0"),
        ("s!= a", "b", "a"),
        ("s< b", "a", "b"),
        ("s<= b", "b", "c"),
        ("s> 4", "5", "10"),
        ("s>= b", "b", "a"),
        ("<in> avx", "['avx2']", "['sse']"),
        ("<all-in> aes avx", "['avx', 'aes']", "['avx']"),
        ("<or> a <or> b", "b", "<or>"),
    ],
)
def test_operators(test, passing, failing):
    assert passes(test, passing)
    assert not passes(test, failing)


@pytest.mark.parametrize(
    ("key", "value", "advice"),
    [
        ("trait:HW_CPU_X86_AXV", "required", "Did you mean HW_CPU_X86_AVX"),
        ("trait1:HW_CPU_X86_AXV", "required", "Did you mean HW_CPU_X86_AVX"),
        ("trait:avx2", "required", "Did you mean HW_CPU_X86_AVX2?"),
        ("traits:HW_CPU_X86_AVX", "required", "Write trait:"),
        ("trait:HW_CPU_X86_AVX", "true", "required or forbidden"),
        ("resource:VCPU", "1", "Did you mean resources"),
        ("resources:VCPUS", "1", "Did you mean VCPU"),
        ("resources:VCPU", "-1", "from 0"),
        ("resources:VCPU", "9" * 11, "from 0"),
        ("group_policy", "apart", "isolate or none"),
        ("capabilities:cpu_info:feature", "<in> avx", "Did you mean cpu_info:features"),
        ("capabilities:cpu_info:features", "<in> avx aes", "use <all-in>"),
        ("capabilities:cpu_info:features", "<all-in>avx", "then a space"),
        ("aggregate_instance_extra_specs:gen", ">= new", "compares numbers"),
        ("aggregate_instance_extra_specs:gen", "<or> a b", "before each choice"),
        ("aggregate_instance_extra_specs:gen", "", "one condition"),
        ("berth:any_trait", "HW_CPU_X86_AXV", "Did you mean"),
    ],
)
def test_a_wrong_spec_is_refused_when_set(cloud, key, value, advice):
    body = {"extra_specs": {"a": "b", key: value}}
    assert advice in cloud.refused(400, f"POST {SPECS.format('small')}", body)
    assert cloud(f"GET {SPECS.format('small')}") == {"extra_specs": {}}


def test_sizes_overrides_and_granular_groups(cloud):
    specs = {
        "resources:MEMORY_MB": "0",
        "resources_a:VCPU": "2",
        "trait_a:CUSTOM_FAST": "forbidden",
        "resources_b:VCPU": "2",
        "group_policy": "none",
    }
    cloud.flavor("f", specs, vcpus=4, disk=1, swap=1025, **{"OS-FLV-EXT-DATA:ephemeral": 4})
    native = cloud("GET /berth/v1/flavors/f")
    assert native["resources"] == {"DISK_GB": 7}
    assert native["parts"] == [
        {"resources": {"VCPU": 2}, "traits": ["!CUSTOM_FAST"]},
        {"resources": {"VCPU": 2}},
    ]
    assert len(cloud.hosts_that_take("f")) == 6

    assert cloud("POST /berth/v1/fleet", cloud("GET /berth/v1/fleet"))["flavors"]["updated"] == 0
    assert cloud(f"GET {SPECS.format('f')}") == {"extra_specs": specs}

    cloud(f"PUT {SPECS.format('f')}/group_policy", {"group_policy": "isolate"})
    assert "lack 2 providers" in cloud.refused(409, "POST /v2.1/servers", nova_body("f"))


def test_pinned_cpus_take_the_place_of_the_flavors_own(cloud):
    cloud.flavor("f", {"resources:PCPU": "4"}, vcpus=4)
    assert cloud("GET /berth/v1/flavors/f")["resources"] == {"MEMORY_MB": 64, "PCPU": 4}


def test_a_native_flavor_survives_an_edit_through_nova(cloud):
    flavor = {
        "name": "n",
        "resources": {"VCPU": 1, "PCPU": 2, "CUSTOM_GPU": 1},
        "traits": ["CUSTOM_A", "!CUSTOM_B", "in:CUSTOM_C,CUSTOM_D"],
        "labels": {"a": "x", "b": "!y", "c": "in:p,q", "d": "test:>= 2", "e": "<odd>"},
        "parts": [{"resources": {"VCPU": 2}, "traits": ["CUSTOM_A"]}] * 2,
        "capabilities": {"cpu_info:arch": "x86_64"},
    }
    made = cloud("POST /berth/v1/flavors", flavor)
    shown = cloud(f"GET /v2.1/flavors/{made['id']}")["flavor"]
    assert shown["vcpus"] == 7
    assert shown["extra_specs"]["aggregate_instance_extra_specs:c"] == "<or> p <or> q"
    cloud(f"POST {SPECS.format(made['id'])}", {"extra_specs": {"hw:note": "kept"}})
    assert cloud("GET /berth/v1/flavors/n") == made


def test_a_change_by_fleet_file_shows_in_nova(cloud):
    cloud.flavor("f", {"trait:CUSTOM_OLD": "required", "hw:note": "kept"})
    flavor = {"name": "f", "resources": {"VCPU": 3}, "traits": ["CUSTOM_NEW"]}
    cloud("POST /berth/v1/fleet", {"flavors": [flavor]})
    shown = cloud("GET /v2.1/flavors/f")["flavor"]
    assert (shown["vcpus"], shown["ram"]) == (3, 64)
    assert shown["extra_specs"] == {"trait:CUSTOM_NEW": "required", "hw:note": "kept"}


@pytest.mark.parametrize(
    ("test", "hosts"),
    [
        ("3", ["h1"]),
        (">= 3", ["h1", "h2"]),
        ("<or> 2 <or> 10", ["h0", "h2"]),
        ("s!= 2", ["h1", "h2"]),
    ],
)
def test_aggregate_metadata(cloud, test, hosts):
    values = {"h0": "2", "h1": "1, 3", "h2": "10"}
    labelled = [{"name": name, "labels": {"gen": value}} for name, value in values.items()]
    cloud("POST /berth/v1/fleet", {"hosts": labelled})
    cloud.flavor("f", {"aggregate_instance_extra_specs:gen": test})
    assert cloud.hosts_that_take("f") == hosts


def test_cpu_features_follow_what_agents_report(cloud):
    def report(host, *features):
        cpu_info = {"arch": "x86_64", "features": features}
        cloud(f"PUT /berth/v1/hosts/{host}/facts", {"cpu_info": cpu_info})

    cloud.flavor("f", {"capabilities:cpu_info:features": "<all-in> avx aes"})
    report("h0", "avx")
    why = cloud.refused(409, "POST /v2.1/servers", nova_body("f"))
    assert "6 lack cpu_info:features <all-in> avx aes" in why
    report("h0", "aes", "avx")
    report("h5", "aes", "avx", "sse")
    cloud("DELETE /berth/v1/hosts/h5")
    cloud.add_racks(3, 2)  # The new h5 takes the old one's row, but not its CPU.
    assert cloud.hosts_that_take("f") == ["h0"]

    id_ = cloud.provider_ids()["h0"]
    for version, kind in ("2.27", str), ("2.87", dict), ("2.88", type(None)):
        shown = cloud(f"GET /v2.1/os-hypervisors/{id_}", version=f"compute {version}")["hypervisor"]
        assert isinstance(shown.get("cpu_info"), kind)
        assert ("aes" in str(shown)) == (version != "2.88")


def test_a_private_flavor_is_private_in_every_api(cloud):
    cloud.flavor("vip", **{"os-flavor-access:is_public": False})
    cloud("POST /v2.1/flavors/vip/action", {"addTenantAccess": {"tenant": "bank"}})
    for path in "/v2.1/flavors", "/v1/flavors", "/berth/v1/flavors":
        assert [f["name"] for f in cloud(f"GET {path}", by="ann:shop")["flavors"]] == ["small"]
        assert not cloud.send(f"GET {path}/vip", by="ann:shop").is_success
    for path, body in (
        ("/v2.1/servers", nova_body("vip")),
        ("/v1/servers", mogan_body("vip")),
        ("/berth/v1/servers", {"name": "a", "flavor": "vip"}),
    ):
        cloud.refused(400, f"POST {path}", body, by="ann:shop")
        cloud(f"POST {path}", body, by="bob:bank")


def test_only_an_admin_changes_flavors_and_aggregates(cloud):
    flavor = {"name": "x", "vcpus": 1, "ram": 1, "disk": 0}
    for line, body in (
        ("POST /v2.1/flavors", {"flavor": flavor}),
        (f"POST {SPECS.format('small')}", {"extra_specs": {"a": "b"}}),
        ("DELETE /v2.1/flavors/small", None),
        ("POST /v2.1/os-aggregates", {"aggregate": {"name": "a"}}),
        ("POST /v2.1/os-aggregates/1/action", {"remove_host": {"host": "h0"}}),
        ("PUT /v2.1/os-services/h0", {"status": "disabled"}),
        ("DELETE /v1/flavors/small", None),
        ("POST /v1/aggregates", {"name": "a"}),
    ):
        cloud.refused(403, line, body, by="ann:shop")
