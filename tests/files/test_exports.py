"""Other systems' exports, workbooks and mapped tables. The headers are the real ones."""

import csv
import io
import json
import zipfile

import msgspec
import pytest
from openpyxl import Workbook

from berth import Scheduler
from berth.files import workbook as workbooks
from berth.files.column_map import ColumnMap
from berth.files.fleet import parse_fleet, read_fleet
from berth.files.requests import parse_requests
from berth.model.errors import Invalid, TooLarge

VHOST = """\
Host,Datacenter,Cluster,Config status,in Maintenance Mode,CPU Model,HT Available,HT Active,# CPU,\
Cores per CPU,# Cores,CPU usage %,# Memory,# vCPUs,vRAM,Object ID
esx1.lab,DC,Prod,green,False,Intel(R) Xeon(R) Gold 6248,True,True,2,20,40,12,786432,6,1,host-1
esx2.lab,DC,Prod,green,True,Intel(R) Xeon(R) Gold 6248,True,False,2,20,40,0,"786,432",0,0,host-2
"""
VINFO = """\
VM,Powerstate,Template,CPUs,Memory,Folder,Cluster rule(s),Cluster rule name(s),Annotation,Cluster,\
Host,VM UUID
web,poweredOn,False,2,4096,/DC/vm,Anti Affinity,apart,"two
lines",Prod,esx1.lab,u1
web,poweredOff,False,4,8192,/DC/test,,,,Prod,esx1.lab,u2
golden,poweredOff,True,2,4096,,,,,Prod,esx1.lab,u3
"""
HYPERVISORS = [
    {"ID": n, "Hypervisor Hostname": f"c{n}.cloud", "Hypervisor Type": "QEMU", "State": state}
    | {"vCPUs Used": 2, "vCPUs": 64, "Memory MB Used": 512, "Memory MB": 257000}
    for n, state in enumerate(["up", "down"], 1)
]
FLAVORS = [
    {
        "ID": "1",
        "Name": "m1",
        "RAM": 2048,
        "Disk": 20,
        "Ephemeral": 0,
        "VCPUs": 2,
        "Is Public": True,
    }
]
SERVERS = [
    {"ID": f"id{n}", "Name": "web", "Status": status, "Task State": None, "Power State": power}
    | {"Networks": {"net": ["10.0.0.5"]}, "Flavor": "m1", "Availability Zone": zone, "Host": host}
    | {"Properties": {"tier": "a, b"}, "Project ID": "acme"}
    for n, (status, power, zone, host) in enumerate(
        [("ACTIVE", 1, "east", "c1"), ("SHUTOFF", 4, "west", "c2.cloud"), ("ERROR", 0, "", None)]
    )
]
NETBOX = """\
Name,Status,Tenant,Site,Rack,Role,Type,IPv4 Address,Comments,Interfaces,Cores,vCPUs,RAM (GB)
n1,Active,,dc1,r1,Hypervisor,R650,192.0.2.10/24,"a
b",4,32,64,512
n2,Offline,,dc1,r2,Hypervisor,R650,,,4,32,64,512 GB
n3,Planned,,dc1,r2,Hypervisor,R650,,,4,,,
,Active,,dc1,r2,Patch panel,PP48,,,0,,,
"""


def as_csv(records):
    stream = io.StringIO()
    writer = csv.DictWriter(stream, records[0], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(records)
    return stream.getvalue()


def as_xlsx(**sheets):
    book, stream = Workbook(), io.BytesIO()
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        for row in csv.reader(io.StringIO(text)):
            sheet.append([int(cell) if cell.isdigit() else cell or None for cell in row])
    book.save(stream)
    return stream.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(*contents, columns=None):
        paths = [tmp_path / f"f{n}" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        file, scheduler = read_fleet(*paths, columns=ColumnMap(columns)), Scheduler()
        with file.located():
            applied = file.with_warnings(scheduler.apply(file.spec))
        hosts = {host.name: host for host in scheduler.hosts()}
        return hosts, scheduler.servers(), "\n".join(applied.warnings)

    return load


def capacities(host):
    return {name: use.capacity for name, use in host.resources.items()}


@pytest.mark.parametrize(
    "files",
    [
        [VHOST, VINFO],
        [VINFO, VHOST],
        [as_xlsx(vInfo=VINFO, vCluster="Name,NumHosts\nProd,2", vHost=VHOST)],
    ],
    ids=["csv", "servers first", "workbook"],
)
def test_rvtools(load, files):
    hosts, servers, warnings = load(*files)
    assert [(capacities(h), h.enabled, h.labels["cluster"]) for h in hosts.values()] == [
        ({"VCPU": 80, "MEMORY_MB": 786432}, True, "Prod"),
        ({"VCPU": 40, "MEMORY_MB": 786432}, False, "Prod"),
    ]
    assert [(s.id, s.name, s.power, s.groups, s.allocations) for s in servers] == [
        ("u1", "web", "running", ("Prod/apart",), {"esx1.lab": {"VCPU": 2, "MEMORY_MB": 4096}}),
        ("u2", "web", "stopped", (), {"esx1.lab": {"VCPU": 4, "MEMORY_MB": 8192}}),
    ]
    assert "left out: golden." in warnings


def test_a_cluster_rule_that_is_not_understood_is_named(load):
    _, servers, warnings = load(VHOST, VINFO.replace("Anti Affinity", "VM to host"))
    assert not servers[0].groups
    assert "not understood or kept: web." in warnings


@pytest.mark.parametrize("save", [as_csv, json.dumps], ids=["csv", "json"])
def test_openstack_lists(load, save):
    hosts, servers, warnings = load(*map(save, [HYPERVISORS, FLAVORS, SERVERS]))
    assert [(capacities(h), h.state, h.labels["availability_zone"]) for h in hosts.values()] == [
        ({"VCPU": 64, "MEMORY_MB": 257000}, "up", "east"),
        ({"VCPU": 64, "MEMORY_MB": 257000}, "down", "west"),
    ]
    assert [(s.id, s.host, s.flavor, s.power, s.project, s.metadata) for s in servers] == [
        ("id0", "c1.cloud", "m1", "running", "acme", {"tier": "a, b"}),
        ("id1", "c2.cloud", "m1", "stopped", "acme", {"tier": "a, b"}),
    ]
    assert "no host, such as shelved ones, are left out: web" in warnings
    assert "No host has DISK_GB" in warnings


def test_a_drawn_table_without_capacity_loads_with_a_warning(load):
    rule = "+----+---------------------+-------+\n"
    hosts, _, warnings = load(
        f"{rule}| ID | Hypervisor Hostname | State |\n{rule}| 1 | c1 | up |\n{rule}"
    )
    assert list(hosts) == ["c1"]
    assert "2.87" in warnings
    assert "Nothing can be booked on c1" in warnings


def test_netbox(load):
    hosts, _, warnings = load(NETBOX)
    assert [(h.state, h.enabled) for h in hosts.values()] == [
        ("up", True),
        ("down", True),
        ("up", False),
    ]
    assert capacities(hosts["n1"]) == {"VCPU": 64, "MEMORY_MB": 524288}
    assert hosts["n1"].labels == {
        "status": "Active",
        "site": "dc1",
        "rack": "r1",
        "role": "Hypervisor",
        "type": "R650",
        "ipv4_address": "192.0.2.10/24",
        "cores": "32",
    }
    assert "no name are left out: 1." in warnings
    assert "Nothing can be booked on n3" in warnings


def test_a_column_named_as_a_class_beats_a_custom_field_that_looks_like_one(load):
    hosts, _, _ = load("Name,Status,Site,Rack,VCPU,Threads\nn1,Active,dc1,r1,60,64\n")
    assert (capacities(hosts["n1"]), hosts["n1"].labels["threads"]) == ({"VCPU": 60}, "64")


def test_two_inventories_of_one_host_add_up(load):
    hosts, _, _ = load(as_csv(HYPERVISORS), "Name,Status,Site,Rack\nc2,Active,dc1,r7\n")
    host = hosts["c2.cloud"]
    assert (capacities(host)["VCPU"], host.labels["rack"], host.state) == (64, "r7", "down")


HOSTS = "Rack plan\n\nNode,Threads,RAM (GB),Note\na,8,1.5,x\n"
VMS = "Guest,Node,VCPU,Status,Prefer,Owner\nweb,a,2,Powered Off,CUSTOM_SSD,ops\n"
MAP = {"Threads": "VCPU", "ram (gb)": "MEMORY_MB*1024", "Note": "-", "Guest": "name"}


def test_columns_can_be_mapped_by_file_or_sheet(load):
    by_file = load(HOSTS, VMS, columns=MAP | {"f0!Node": "name", "Node": "host"})
    by_sheet = load(as_xlsx(a=HOSTS, b=VMS), columns=MAP | {"a!Node": "name", "b!Node": "host"})
    for hosts, [server], _ in by_file, by_sheet:
        assert (capacities(hosts["a"]), hosts["a"].labels) == ({"VCPU": 8, "MEMORY_MB": 1536}, {})
        assert (server.host, server.power, server.metadata) == ("a", "stopped", {"owner": "ops"})


def test_a_mapped_column_adds_to_an_export(load):
    hosts, _, _ = load(VHOST, columns={"Object ID": "label:moref"})
    assert hosts["esx2.lab"].labels["moref"] == "host-2"


@pytest.mark.parametrize(
    ("files", "columns", "message"),
    [
        (
            [VHOST, VINFO.replace("esx1.lab,u2", "esx9,u2")],
            {},
            "f1, line 4, Host: There is no host",
        ),
        (
            [as_xlsx(vHost=VHOST, vInfo=VINFO.replace("8192", "lots"))],
            {},
            "f0, sheet vInfo, line 3, Memory: Expected a whole number",
        ),
        (
            [as_csv(HYPERVISORS), json.dumps(SERVERS, indent=0)],
            {},
            "f1, line 2, Flavor: There is no",
        ),
        (["ID,Name,Status,Networks,Image,Flavor\n1,a,ACTIVE,,,m1"], {}, "--all-projects --long"),
        ([VHOST, "name,label:host\nesx2.lab,x"], {}, "f1, line 2, label:host: `host` is"),
        (["name,host,VCPU,RAM\na,b,2,16 GB"], {}, "If it holds MEMORY_MB, rename it or map it"),
        (["name,host,count\na,b,2"], {}, "has no count"),
        ([as_xlsx(a=HOSTS)], {}, "--column Hostname=name"),
        ([HOSTS], {"Node": "name", "Threds": "VCPU", "RAM (GB)": "-"}, "Did you mean Threads?"),
        ([HOSTS], {"Node": "name", "Note": "name"}, "'Node' and 'Note' are the same"),
        ([HOSTS.replace("1.5", "1.024")], {"Node": "name"} | MAP, "may hold thousands"),
        ([as_xlsx(a=VHOST)[:-40]], {}, "f0: This is not a readable .xlsx workbook"),
    ],
    ids=range(12),
)
def test_a_wrong_table_names_its_place(load, files, columns, message):
    with pytest.raises(Invalid) as caught:
        load(*files, columns=columns)
    assert message in str(caught.value)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1 << 20)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 << 20))
    with pytest.raises(TooLarge, match="unpacked"):
        parse_fleet(stream.getvalue(), "f.xlsx")


def test_no_meaningful_column_of_a_request_becomes_metadata():
    table = (
        "name,VCPU,Host,Groups,prefer,prefer:row,specs,spec:gpu,hw:cpu_policy,cost\n"
        'a,2,n1,"fw, edge net",CUSTOM_A !CUSTOM_B,r1,"a=>= 4, b=x,y",true,dedicated,3\n'
    )
    for data in table.encode(), as_xlsx(requests=table):
        assert msgspec.json.decode(msgspec.json.encode(parse_requests(data, "r").requests)) == [
            {
                "name": "a",
                "resources": {"VCPU": 2},
                "host": "n1",
                "groups": ["fw", "edge net"],
                "prefer": {"traits": ["CUSTOM_A", "!CUSTOM_B"], "labels": {"row": "r1"}},
                "specs": {"a": ">= 4", "b": "x,y", "gpu": "true", "hw:cpu_policy": "dedicated"},
                "metadata": {"cost": "3"},
            }
        ]


def test_json_that_is_not_quite_yaml_still_gives_its_line():
    text = '{"hosts":[\n\t{"name":"\\ud83d\\ude00\u2028\x7f"},\n\t{"nam":"b"}]}'
    with pytest.raises(Invalid, match="line 2, hosts"):
        parse_fleet(text.encode(), "f.json")
    with pytest.raises(Invalid, match=r"line 3, hosts\[1\]"):
        parse_fleet(text.replace("\x7f", "").encode(), "f.json")
