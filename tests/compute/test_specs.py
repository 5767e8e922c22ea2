"""Nova's meaning of specs and aggregates, as it shows through the native API and /v2.1."""

import pytest

from tests.compute.cloud import nova_body
from tests.support.server import Server

PINNED = {"hw:cpu_policy": "dedicated"}
SIZE = {"VCPU": 4, "MEMORY_MB": 64}
GPU_ALIAS = {"pci_aliases": [{"name": "gpu", "resource_class": "CUSTOM_GPU"}]}


def change_hosts(cloud, **changes):
    hosts = [{"name": name, **change} for name, change in changes.items()]
    cloud("POST /berth/v1/fleet", {"hosts": hosts})


def label(cloud, name, metadata, *hosts):
    id_ = cloud("POST /v2.1/os-aggregates", {"aggregate": {"name": name}})["aggregate"]["id"]
    cloud(f"POST /v2.1/os-aggregates/{id_}/action", {"set_metadata": {"metadata": metadata}})
    for host in hosts:
        cloud(f"POST /v2.1/os-aggregates/{id_}/action", {"add_host": {"host": host}})


def native_flavor(cloud, **fields):
    cloud("POST /berth/v1/fleet", {"flavors": [{"name": "f", **fields}]})
    return cloud("GET /berth/v1/flavors/f")


def hosts_filled(cloud, by, **request):
    """The hosts on which whole-host servers land, until none fits."""
    body, hosts = {"name": "a", "resources": {"VCPU": 8}} | request, []
    while (reply := cloud.send("POST /berth/v1/servers", body, by=by)).is_success:
        hosts.append(cloud.host_of(reply.json()["servers"][0]["id"]))
    assert reply.status_code == 409, reply.text
    return sorted(hosts)


@pytest.mark.parametrize("through_nova", [False, True])
def test_dedicated_cpus_are_counted_as_pcpu(cloud, through_nova):
    change_hosts(cloud, h0={"resources": {"PCPU": 8}})
    if through_nova:
        cloud.flavor("f", PINNED, vcpus=4)
    else:
        native_flavor(cloud, resources=SIZE, specs=PINNED)
    assert cloud("GET /berth/v1/flavors/f")["resources"] == {"PCPU": 4, "MEMORY_MB": 64}
    assert hosts_filled(cloud, "admin", flavor="f", resources={}) == ["h0", "h0"]


def test_specs_are_laid_on_and_taken_off_without_a_trace(cloud):
    specs = PINNED | {"hw:emulator_threads_policy": "isolate", "hw:mem_encryption": True}
    specs |= {"resources1:CUSTOM_NEW": 1, "trait:CUSTOM_TOO": "required"}
    plain = native_flavor(cloud, resources=SIZE)
    shown = native_flavor(cloud, specs=specs)
    assert shown["resources"] == {"PCPU": 5, "MEMORY_MB": 64, "MEM_ENCRYPTION_CONTEXT": 1}
    assert shown["traits"] == ["CUSTOM_TOO", "HW_CPU_X86_AMD_SEV"]
    assert native_flavor(cloud, specs=specs) == shown
    assert cloud("POST /berth/v1/fleet", cloud("GET /berth/v1/fleet"))["flavors"]["updated"] == 0
    assert native_flavor(cloud, resources={"VCPU": 2})["resources"]["PCPU"] == 3
    assert native_flavor(cloud, resources=SIZE, specs={}) == plain


@pytest.mark.parametrize("amounts", [{"VCPU": 2}, {"PCPU": 2}])
def test_a_request_resizes_a_pinned_flavor(cloud, amounts):
    change_hosts(cloud, h0={"resources": {"PCPU": 8}})
    native_flavor(cloud, resources=SIZE, specs=PINNED)
    booked = cloud("POST /berth/v1/servers", {"name": "a", "flavor": "f", "resources": amounts})
    assert booked["servers"][0]["allocations"] == {"h0": {"PCPU": 2, "MEMORY_MB": 64}}


@pytest.mark.parametrize(
    ("specs", "advice"),
    [
        ({"hw:cpu_policy": "pinned"}, "Choose from shared, dedicated, mixed"),
        ({"hw:cpu_polcy": "dedicated"}, "Did you mean hw:cpu_policy?"),
        ({"hw:tpm_version": "1.2", "hw:tpm_model": "tpm-crb"}, "needs hw:tpm_version=2.0"),
        ({"os:secure_boot": "yes"}, "Expected disabled or optional or required"),
        ({"pci_passthrough:alias": "gpu"}, "ALIAS:COUNT"),
        ({"pci_passthrough:alias": "gpu:999999"}, "64 devices at most"),
        ({"trait:CUSTOM_UNHEARD_OF": "required"}, "Give it to a host or a flavor first"),
        ({"hw:numa_nodes": "3"}, "cannot divide 4 vCPUs"),
    ],
)
def test_a_wrong_spec_in_a_request_is_refused(cloud, specs, advice):
    body = {"name": "a", "resources": SIZE, "specs": specs}
    assert advice in cloud.refused(400, "POST /berth/v1/servers", body)


def test_numa_cells_may_be_given_to_nova_one_call_at_a_time(cloud):
    cloud.flavor("f", {"hw:numa_nodes": "2"}, vcpus=3)
    assert "cannot divide" in cloud("GET /berth/v1/flavors/f")["unverified"][0]
    assert "cannot divide" in cloud.refused(400, "POST /v2.1/servers", nova_body("f"))
    cells = {"cpus.0": "0", "cpus.1": "1,2", "mem.0": "16", "mem.1": "48"}
    for key, value in cells.items():
        cloud("POST /v2.1/flavors/f/os-extra_specs", {"extra_specs": {f"hw:numa_{key}": value}})
    assert cloud("GET /berth/v1/flavors/f")["unverified"] == []
    cloud.boot("f")


def test_what_berth_does_not_model_is_named(cloud):
    specs = {"acme:colour": "red", "pci_passthrough:alias": "gpu:2", "quota:cpu_shares": "2"}
    cloud.flavor("f", specs)
    alias, unknown = cloud("GET /berth/v1/flavors/f")["unverified"]
    assert "'gpu'" in alias
    assert "'acme:colour'" in unknown
    assert cloud("GET /v2.1/flavors/f")["flavor"]["extra_specs"] == specs


def test_flavors_are_read_again_when_the_settings_change(cloud):
    specs = {"pci_passthrough:alias": "gpu:2", "aggregate_instance_extra_specs:ssd": "true"}
    cloud.flavor("n", specs)
    native_flavor(cloud, resources=SIZE, specs=specs)
    cloud("PUT /berth/v1/nova/settings", GPU_ALIAS | {"enabled_filters": ["ComputeFilter"]})
    change_hosts(cloud, h3={"resources": {"CUSTOM_GPU": 2}})
    for name in "nf":
        shown = cloud(f"GET /berth/v1/flavors/{name}")
        assert shown["parts"] == [{"resources": {"CUSTOM_GPU": 1}}] * 2
        assert (shown["labels"], shown["unverified"]) == ({}, [])
    assert cloud.hosts_that_take("n") == ["h3"]

    cloud("PUT /berth/v1/nova/settings", {})
    for name in "nf":
        shown = cloud(f"GET /berth/v1/flavors/{name}")
        assert (shown["parts"], shown["labels"]) == ([], {"ssd": "true"})
    assert cloud("GET /v2.1/flavors/n")["flavor"]["extra_specs"] == specs


@pytest.mark.parametrize(
    ("settings", "project", "hosts"),
    [
        ({}, "shop", "h2 h3 h4 h5"),
        ({}, "bank", "h0 h1 h2 h3 h4 h5"),
        ({"enabled_filters": []}, "shop", "h0 h1 h2 h3 h4 h5"),
        ({"limit_tenants_to_placement_aggregate": True}, "bank", "h0 h1"),
        (
            {
                "limit_tenants_to_placement_aggregate": True,
                "placement_aggregate_required_for_tenants": True,
            },
            "shop",
            "",
        ),
    ],
)
def test_hosts_kept_for_a_project(cloud, settings, project, hosts):
    label(cloud, "vault", {"filter_tenant_id": "bank, mint"}, "h0", "h1")
    cloud("PUT /berth/v1/nova/settings", settings)
    assert hosts_filled(cloud, f"ann:{project}") == hosts.split()


def test_a_move_is_judged_as_the_servers_project_and_not_the_admins(cloud):
    label(cloud, "vault", {"filter_tenant_id": "bank"}, "h1", "h2", "h3", "h4", "h5")
    shops, banks = cloud.boot(by="ann:shop"), cloud.boot(by="bob:bank")
    why = cloud.refused(409, f"POST /v2.1/servers/{shops}/action", {"migrate": None})
    assert "5 are kept for other projects" in why
    cloud(f"POST /v2.1/servers/{banks}/action", {"migrate": None})


def test_an_aggregate_that_requires_a_trait_takes_only_servers_that_do(cloud):
    change_hosts(cloud, h0={"traits": ["CUSTOM_LICENSED"]})
    label(cloud, "licensed", {"trait:CUSTOM_LICENSED": "required"}, "h0")
    assert "h0" not in hosts_filled(cloud, "admin")
    assert hosts_filled(cloud, "admin", traits=["CUSTOM_LICENSED"]) == ["h0"]


@pytest.mark.parametrize(
    ("filters", "specs", "hosts"),
    [
        (None, {"ssd": "true"}, 1),
        (None, {"note": "<hello>"}, 6),
        (["AggregateInstanceExtraSpecsFilter"], {"note": "<hello>"}, 0),
        (["ComputeFilter"], {"ssd": "true"}, 6),
    ],
)
def test_a_spec_with_no_scope(cloud, filters, specs, hosts):
    label(cloud, "fast", {"ssd": "true"}, "h4")
    cloud("PUT /berth/v1/nova/settings", {"enabled_filters": filters})
    cloud.flavor("f", specs)
    assert len(cloud.hosts_that_take("f")) == hosts


def test_the_default_tpm_secret_is_required_only_where_hosts_report_one(cloud):
    tpm = ["COMPUTE_SECURITY_TPM_2_0", "COMPUTE_SECURITY_TPM_TIS"]
    change_hosts(cloud, h0={"traits": tpm}, h1={"traits": tpm})
    cloud.flavor("f", {"hw:tpm_version": "2.0"})
    assert cloud.hosts_that_take("f") == ["h0", "h1"]
    change_hosts(cloud, h1={"traits": [*tpm, "COMPUTE_SECURITY_TPM_SECRET_SECURITY_USER"]})
    assert cloud.hosts_that_take("f") == ["h1"]


def test_an_image_binds_its_server_through_a_resize(cloud):
    change_hosts(cloud, h2={"traits": ["CUSTOM_WINDOWS"]})
    cloud("POST /image/v2/images", {"name": "win", "trait:CUSTOM_WINDOWS": "required"})
    server = cloud.boot(imageRef="win")
    assert cloud.host_of(server) == "h2"
    cloud.flavor("big", vcpus=6)
    cloud(f"POST /v2.1/servers/{server}/action", {"resize": {"flavorRef": "big"}})
    why = cloud.refused(409, f"POST /v2.1/servers/{server}/action", {"migrate": None})
    assert "5 lack CUSTOM_WINDOWS" in why


def test_a_tenant_sees_no_spec_that_names_a_private_label(cloud):
    label(cloud, "fast", {"ssd": "true"}, "h4")
    cloud.flavor("f", {"aggregate_instance_extra_specs:ssd": "true", "hw:cpu_sockets": "1"})
    server = cloud.boot("f", by="ann:shop")
    flavor = cloud("GET /v2.1/flavors/f", by="ann:shop")["flavor"]
    embedded = cloud(f"GET /v2.1/servers/{server}", by="ann:shop")["server"]["flavor"]
    assert flavor["extra_specs"] == embedded["extra_specs"] == {"hw:cpu_sockets": "1"}


def test_the_command_reads_nova_conf(tmp_path):
    conf = tmp_path / "nova.conf"
    conf.write_text(
        "[filter_scheduler]\nenabled_filters = ComputeFilter,IoOpsFilter\npci_in_placement = True\n"
        '[pci]\nalias = {"name": "gpu", "vendor_id": "10de", "product_id": "20b5"}\n'
    )
    with Server(tmp_path) as server:
        done = server.run("nova", "configure", conf, check=True)
        assert "gpu (CUSTOM_PCI_10DE_20B5)" in done.stdout
        assert "IoOpsFilter, which Berth does not model" in done.stderr
        conf.write_text(conf.read_text().replace(', "product_id": "20b5"', ""))
        assert "a vendor_id and a product_id" in server.run("nova", "configure", conf).stderr
        assert server.run("nova", "configure", check=True).stdout == done.stdout
