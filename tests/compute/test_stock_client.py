"""The real `openstack` command against `berth serve`."""

import pytest
import yaml

from tests.compute.peers import OpenStack
from tests.support.server import Server

AVX = ["HW_CPU_X86_AVX", "HW_CPU_X86_AVX2"]
SIZE = {"VCPU": 8, "MEMORY_MB": 16384, "DISK_GB": 100}


def printed_cloud(server, *flags):
    return yaml.safe_load(server.run("clouds-yaml", *flags, check=True).stdout)["clouds"]["berth"]


@pytest.fixture(scope="module")
def openstack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openstack")
    with Server(folder, auth="token") as server:
        admin = printed_cloud(server)
        secret = admin["auth"]["application_credential_secret"]
        with server.http(secret) as http:
            hosts = [{"name": f"n{i}", "resources": SIZE, "traits": AVX} for i in range(1, 5)]
            hosts.append({"name": "old", "resources": SIZE, "traits": AVX[:1]})
            http.post("/fleet", json={"hosts": hosts}).raise_for_status()
            tenant = http.post("/tokens", json={"name": "t", "project": "shop"}).json()["secret"]
        clouds = {
            "admin": admin,
            "tenant": {
                "auth": {
                    "auth_url": f"{server.url}/identity/v3",
                    "username": "anyone",
                    "password": tenant,
                    "project_name": "shop",
                    "user_domain_name": "Default",
                    "project_domain_name": "Default",
                }
            },
            "overrides": {
                "auth_type": "admin_token",
                "auth": {"endpoint": f"{server.url}/", "token": secret},
                "compute_endpoint_override": f"{server.url}/v2.1",
                "identity_endpoint_override": f"{server.url}/identity/v3",
                "image_endpoint_override": f"{server.url}/image",
            },
        }
        client = OpenStack(folder, clouds)
        yield client
        client.close()


def test_replicas_land_in_different_racks_until_one_is_refused(openstack):
    for rack, hosts in {"r1": ["n1", "n2"], "r2": ["n3", "n4"], "r3": ["old"]}.items():
        openstack(f"aggregate create {rack} --property affinity_zone={rack}")
        for host in hosts:
            openstack(f"aggregate add host {rack} {host}")
    openstack("flavor create --id 1 --vcpus 2 --ram 2048 --disk 10 m1.avx")
    openstack(
        "flavor set 1 --property trait:HW_CPU_X86_AVX=required"
        " --property trait:HW_CPU_X86_AVX2=required"
    )
    typo = openstack.refused("flavor set 1 --property trait:HW_CPU_X86_AVX22=required")
    assert "Did you mean HW_CPU_X86_AVX2?" in typo
    group = openstack.json(
        "server group create db --policy anti-affinity --rule scope=affinity_zone", "tenant"
    )
    assert group["rules"] == {"scope": "affinity_zone"}

    create = "server create --flavor m1.avx --image cirros"
    attached = "--network private --security-group web"
    first = openstack.json(f"{create} --server-group db --wait db1", "tenant")
    second = openstack.json(f"{create} --hint group={group['id']} {attached} db2", "tenant")
    assert first["status"] == "ACTIVE"
    assert not first["OS-EXT-SRV-ATTR:host"]
    refusal = openstack.refused(f"{create} --server-group db db3", "tenant")
    assert "1 lacks HW_CPU_X86_AVX2, 4 are in affinity zones that group db already uses" in refusal
    assert "Nearest" not in refusal
    members = openstack.json("server group show db", "tenant")["members"]
    assert members == [first["id"], second["id"]]

    listed = openstack.json("server list --all-projects --long")
    racks = {"n1": "r1", "n2": "r1", "n3": "r2", "n4": "r2"}
    assert sorted(racks[row["Host"]] for row in listed) == ["r1", "r2"]
    assert {(row["Flavor"], row["Image Name"]) for row in listed} == {("m1.avx", "cirros")}
    assert [g["Name"] for g in openstack.json("server group list --all-projects")] == ["db"]

    before = next(row["Host"] for row in listed if row["Name"] == "db1")
    openstack(f"server migrate {first['id']}")
    after = openstack.json(f"server show {first['id']}")["OS-EXT-SRV-ATTR:host"]
    assert after != before
    assert racks[after] == racks[before]

    assert "Berth does not do this" in openstack.refused("server reboot db1", "tenant")
    openstack("server group delete db", "tenant")
    openstack("server delete db1 db2", "tenant")
    assert openstack.json("server list", "tenant") == []


def test_flavor_and_server_commands(openstack):
    def run(line):
        return openstack(line, "overrides")

    def read(line):
        return openstack.json(line, "overrides")

    run("flavor create six --vcpus 6 --ram 512 --property hw:cpu_sockets=1 --property a=b")
    run("flavor create eight --vcpus 8 --ram 512 --private")
    run("flavor unset six --property a")
    assert read("flavor show six")["properties"] == {"hw:cpu_sockets": "1"}
    assert "eight" not in {row["Name"] for row in read("flavor list")}
    openstack("flavor set eight --project shop")
    assert openstack.json("flavor show eight")["access_project_ids"] == ["shop"]

    made = read("server create --flavor six --image any --no-network --property role=db vm")
    run("server resize --flavor eight vm")
    run("server resize confirm vm")
    run("server set --name renamed --property tier=1 vm")
    shown = read("server show renamed")
    assert shown["flavor"]["vcpus"] == 8
    assert shown["OS-EXT-SRV-ATTR:host"] == made["OS-EXT-SRV-ATTR:host"]
    assert shown["properties"] == {"role": "db", "tier": "1"}
    run("server delete renamed")
    run("flavor delete six eight")
    assert not {"six", "eight"} & {row["Name"] for row in read("flavor list --all")}


def test_an_images_properties_bear_on_scheduling(openstack):
    openstack("image create --property trait:CUSTOM_LICENSED=required --min-ram 256 windows")
    openstack("flavor create tiny --vcpus 1 --ram 256")
    assert {row["Name"] for row in openstack.json("image list")} == {"windows", "any"}
    create = "server create --flavor tiny --image windows --no-network desk"
    assert "5 lack CUSTOM_LICENSED" in openstack.refused(create)
    openstack("image unset --property trait:CUSTOM_LICENSED windows")
    openstack("image set --min-ram 512 windows")
    assert "needs 512 MB" in openstack.refused(create)
    openstack("image set --min-ram 0 windows")
    assert openstack.json(create)["image"].startswith("windows (")
    openstack("server delete desk")
    openstack("image delete windows")
    openstack("flavor delete tiny")


def test_aggregate_zone_and_hypervisor_commands(openstack):
    openstack("aggregate create hall --zone east --property ssd=true", "overrides")
    openstack("aggregate set hall --name wing --zone west --property row=a")
    openstack("aggregate unset wing --property ssd")
    openstack("aggregate add host wing n1")
    shown = openstack.json("aggregate show wing")
    assert (shown["availability_zone"], shown["hosts"]) == ("west", ["n1"])
    assert shown["properties"] == {"row": "a"}
    assert "wing" in {row["Name"] for row in openstack.json("aggregate list --long")}
    for line, cloud in ("list", "tenant"), ("list --compute --long", "overrides"):
        zones = openstack.json(f"availability zone {line}", cloud)
        assert {row["Zone Name"] for row in zones} == {"nova", "west"}

    assert len(openstack.json("hypervisor list --long")) == 5
    assert len(openstack.json("hypervisor list --matching ol")) == 1
    assert "wing" in openstack.json("hypervisor show n1")["aggregates"]
    openstack("compute service set --disable --disable-reason fans n2 nova-compute")
    older = openstack.json("--os-compute-api-version 2.64 hypervisor show n2")
    assert older["status"] == "disabled"
    openstack("compute service set --enable n2 nova-compute")
    for version in "2.11", "2.100":
        for flag, state in ("--down", "down"), ("--up", "up"):
            line = f"--os-compute-api-version {version} compute service"
            openstack(f"{line} set {flag} n2 nova-compute")
            (row,) = openstack.json(f"{line} list --long --host n2")
            assert (row["State"], row["Forced Down"]) == (state, state == "down")

    openstack("aggregate remove host wing n1")
    openstack("aggregate delete wing")
    assert "No Aggregate found" in openstack.refused("aggregate show wing")
