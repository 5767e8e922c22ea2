"""Every reader takes damaged input or refuses it with a message. None crashes or hangs.

Bodies, paths and queries of the APIs are spoiled in operations/test_fuzz.py.
"""

import io
import json
import ssl
import xmlrpc.client
from contextlib import closing
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

import httpx
import pytest
import typer
from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st

from berth.agent.api import Api
from berth.agent.drivers import load_drivers
from berth.agent.drivers.linux import read_linux
from berth.agent.running import Agent
from berth.agent.settings import AgentSettings, with_nova_conf
from berth.api.http.patches import Patch, patched
from berth.api.placement import faults, queries, versions
from berth.cli.commands.groups import read_rule
from berth.cli.demand import RequestOptions
from berth.cli.flags import from_flags
from berth.client import replies
from berth.client.address import base_url
from berth.cpu.flags import split_extra_flags
from berth.cpu.reading import read_machine
from berth.cpu.rewriting import to_traits
from berth.cpu.traits import judged_traits, traits_of
from berth.files.fleet import parse_fleet
from berth.files.nova_conf import NovaConf
from berth.files.requests import parse_requests
from berth.fleet.nova.flavors import NovaFlavor, nova_demand
from berth.fleet.nova.spelling import derive
from berth.http import Endpoint
from berth.integrations.opennebula.driver import optimize as optimizer
from berth.integrations.opennebula.driver import place as driver
from berth.integrations.opennebula.driver import protocol
from berth.integrations.opennebula.external import dispatch
from berth.integrations.opennebula.external.cycle import Cycle
from berth.integrations.opennebula.external.mirror import Reading
from berth.integrations.opennebula.external.overlay import overlay
from berth.integrations.opennebula.placing import vm_rules
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.xml import rpc
from berth.integrations.openstack.compute import Nova
from berth.integrations.openstack.credentials import Credentials
from berth.integrations.openstack.listing import read_listing, unknown_consumers
from berth.integrations.openstack.placement.client import Placement
from berth.integrations.openstack.placement.reader import read_dump
from berth.model import operators
from berth.model.demand import LabelCondition, TraitFilter
from berth.model.errors import BerthError
from berth.model.limits import MAX_NAME
from berth.model.nova_settings import NovaSettings
from berth.model.records import Server
from berth.model.schema.external import Question
from berth.model.schema.specs import GroupSpec
from berth.model.validation import decode_json
from berth.scheduler.scoring import strategy_named
from berth.service.servers.external import ExternalScheduler, read_reply
from berth.service.servers.search import name_like
from berth.settings import Settings, load_settings
from berth.store.database import Database
from tests.agent.machines import linux_root
from tests.parsers import samples
from tests.support.commands import use_environment
from tests.support.damage import damaged_json, damaged_text, damaged_xml
from tests.support.opennebula.daemon import POOLS

REFUSALS = BerthError, faults.Fault, typer.BadParameter
URL = "http://127.0.0.1:1"  # Never called: see `answering`.
BALANCED = strategy_named("balanced")
PARSERS = {}


def parser(damage, *good):
    """Add a reader to the table. It may also assert what must hold of whatever it accepts."""

    def add(read):
        PARSERS[read.__name__] = read, damage, good
        return read

    return add


def raw(text):
    return text.encode(errors="surrogatepass")


def saved(text, name="input"):
    Path(name).write_bytes(raw(text))
    return Path(name)


# CPUs and the agent


def read_cpu(text):
    cpu = read_machine(text).cpu
    assert traits_of(cpu, custom=True).keys() <= judged_traits(cpu)


PARSERS["cpu_text"] = read_cpu, damaged_text, samples.CPU_TEXTS
PARSERS["cpu_json"] = read_cpu, damaged_json, samples.CPU_JSON
PARSERS["libvirt_xml"] = read_cpu, damaged_xml, samples.CPU_XML


@parser(damaged_text, "MemTotal:  4096 kB|0-1|0")
def proc_and_sys(text):
    root = linux_root(Path("root"), nodes=1, cores=1, threads=1)
    topology = root / "sys/devices/system/cpu/cpu0/topology"
    paths = (
        root / "proc/meminfo",
        topology / "thread_siblings_list",
        topology / "physical_package_id",
    )
    for path, content in zip(paths, text.split("|"), strict=False):
        saved(content, path)
    assert read_linux(root).totals["VCPU"] == 1


@parser(damaged_text, samples.NOVA_CONF)
def nova_conf(text):
    found = with_nova_conf(AgentSettings(name="n1"), NovaConf([saved(text)]))
    added, removed = split_extra_flags(found.extra_flags)
    assert not added & removed


# Demands


@parser(damaged_text, ">= 4", "<or> avx <or> aes", "<all-in> avx aes", "s!= a", "<in> avx")
def nova_operators(text):
    operators.check_test(text)
    for value in "4", "avx aes", "":
        operators.passes(text, value)
    assert all(to_traits(text, ["x86_64", "aarch64"])[0])


@parser(damaged_text, "a", "!in:a,b", "!test:>= 4", "!!b,a")
def label_condition(text):
    condition = LabelCondition.parse("k", text)
    again = LabelCondition.parse("k", condition.condition())
    assert all(condition.accepts(value) == again.accepts(value) for value in ("a", "5", None))


@parser(damaged_text, "A;!B;in:C,D")
def trait_conditions(text):
    traits = TraitFilter.parse(text.split(";"))
    assert TraitFilter.parse(traits.conditions()) == traits


@parser(damaged_text, samples.EXTRA_SPECS)
def extra_specs(text):
    specs = dict(line.partition("=")[::2] for line in text.split("\n"))
    settings = NovaSettings()
    demand = nova_demand(NovaFlavor(1, 512, specs=specs), settings)
    assert nova_demand(derive(demand, settings), settings).totals() == demand.totals()


@parser(damaged_text, "VCPU=4,MEMORY_MB=8;!CUSTOM_A;row=in:a,b;VCPU=2,HW_NUMA_ROOT")
def demand_flags(text):
    RequestOptions(*([item] for item in text.split(";")[:4])).request("a")


@parser(damaged_text, "anti-affinity:affinity_zone,max=2,partitioned=false")
def rule_flag(text):
    from_flags(GroupSpec, name="db", rules=[read_rule(text)])


@parser(damaged_text, *samples.FLEETS)
def fleet_file(text):
    parse_fleet(raw(text), "fleet")


@parser(damaged_text, samples.REQUEST_LINES, samples.REQUEST_TABLE)
def request_file(text):
    parse_requests(raw(text), "requests", ["row"])


# Pieces of requests


@parser(damaged_text, *samples.QUERIES)
def placement_query(text):
    assert any(group.resources for group in queries.pasted_query(text).groups)


@parser(damaged_text, "compute 2.1, placement 1.39", "Placement latest")
def placement_version(text):
    assert 0 <= versions.negotiate(text) <= versions.LATEST


@parser(damaged_text, "text/html;q=0.9, application/*;q=0.5, */*;q=0")
def accept_header(text):
    assert faults.Fault(400).render(text, "id", with_code=True)[1]


@parser(damaged_text, r"^web\.[a].*-.$")
def name_pattern(text):
    assert name_like(text)(Server("id", 1, "p", "u", {}, name=text or "a")) or len(text) > MAX_NAME


@parser(
    damaged_json, '[{"op": "add", "path": "/m/a~1b", "value": {}}, {"op": "remove", "path": "/n"}]'
)
def json_patch(text):
    document = {"n": "a", "m": {}}
    assert (
        patched(document, decode_json(raw(text), Patch), only_its_keys=True).keys()
        <= document.keys()
    )
    assert document == {"n": "a", "m": {}}


# Settings and addresses


@parser(damaged_text, samples.SETTINGS)
def settings_file(text):
    assert 0 < load_settings(saved(text)).port < 2**16


@parser(
    damaged_text,
    "a.db",
    "sqlite:///a.db?timeout=5",
    "postgresql://u:p%40@127.0.0.1:1/berth?sslmode=require",
    "mariadb://u@[::1]:1/berth?charset=utf8mb4",
)
def database_url(text):
    Database(text).close()  # It connects only when it is used.


@parser(damaged_text, "http://127.0.0.1:1/berth/v1", "http://[::1]:1/", "http://bérth.test")
def service_url(text):
    with Nova(Credentials("token"), text) as nova:
        assert httpx.URL(f"{nova.url}/servers").host
    assert httpx.URL(base_url(text)).host


@parser(damaged_text, "project, metadata.tier:TIER, metadata")
def external_attributes(text):
    asked = Settings(external_scheduler=URL, external_scheduler_attributes=text)
    fields = dict.fromkeys(("name", "project", "user", "flavor", "group", "partition"), "a")
    assert all(ExternalScheduler(asked).attributes(fields, {"tier": "gold"}).values())


# OpenNebula


@parser(damaged_text, ";".join(f"{key}={value}" for key, value in samples.WISH.items()))
def vm_attributes(text):
    said = vm_rules.addressed_to_berth(dict(item.partition("=")[::2] for item in text.split(";")))
    rules = vm_rules.read_rules(said)
    assert rules.group or not rules.rules


@parser(damaged_xml, samples.PLACE)
def driver_place(text):
    cloud, offers = protocol.read_input(io.BytesIO(raw(text)))
    for action in driver.place(cloud, offers, BALANCED).actions:
        assert action.host in offers[action.vm].hosts


@parser(damaged_xml, samples.OPTIMIZE)
def driver_optimize(text):
    cloud, offers = protocol.read_input(io.BytesIO(raw(text)))
    for action in optimizer.optimize(cloud, offers, 0, BALANCED, 0.02).actions:
        assert action.host in offers[action.vm].hosts


@parser(damaged_json, samples.QUESTION)
def opennebula_question(text):
    cloud, _ = protocol.read_input(io.BytesIO(raw(samples.PLACE)))
    asked = dispatch.read_question(decode_json(raw(text), Question))
    cloud, waiting = overlay(Reading(cloud, 0, 0), asked, [])
    limits = dispatch.DispatchLimits.of(waiting, 1, 30, 1200)
    for proposal in Cycle(Snapshot(cloud), BALANCED, waiting, limits, {}, {}).answer():
        assert proposal.vm in {entry.vm.id for entry in asked}


@parser(damaged_xml, xmlrpc.client.dumps(([True, "POOL", 0],), methodresponse=True))
def opennebula_reply(text):
    def post(_, body):
        (_, *arguments), method = xmlrpc.client.loads(body)
        pool = POOLS[method, *arguments](samples.WORLD)
        return raw(text.replace("POOL", escape(pool)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Endpoint, "post", post)
        assert rpc.Frontend(URL, saved("user:password")).read().hosts


# Replies of other services


@parser(damaged_json, '{"VMS": [{"ID": 1, "HOST_ID": 2}, {"ID": 2, "HOST_ID": null}]}')
def external_reply(text):
    assert all(type(host) is int or host == "bad_reply" for host in read_reply(raw(text)).values())


@parser(
    damaged_json,
    '{"error": {"code": "invalid", "message": "m", "field": ["a", 1]}}',
    '{"error": {"code": "no_valid_host", "cause": "group", "message": "m", "hosts": 1,'
    ' "reasons": [{"filter": "group", "removed": 1, "message": "m"}]}}',
)
def error_reply(text):
    reply = httpx.Response(409, content=raw(text), request=httpx.Request("GET", URL))
    assert isinstance(replies.error_of(reply), BerthError)


def damaged_reply(rng, bodies):
    path = rng.choice(list(bodies))
    return bodies | {path: rng.choice([*[damaged_json(rng, bodies[path])] * 9, None])}


def answering(use, bodies):
    """Run `use` while these bodies stand in for the network. A body of None is a 404."""
    calls = iter(range(200))

    def answer(_, request):
        assert next(calls, None) is not None, "It would ask for ever."
        body = bodies.get(request.url.path.rpartition("/")[2], "{}")
        if "hypervisors" in request.url.path and "marker" in request.url.params:
            body = '{"hypervisors": []}'
        return httpx.Response(404) if body is None else httpx.Response(200, content=raw(body))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(httpx.HTTPTransport, "handle_request", answer)
        use()


def read_nova():
    with Nova(Credentials("token"), URL) as nova:
        read_listing(nova, dry_run=True)
        unknown_consumers(nova, [samples.UUID])


def read_placement():
    with Placement(Credentials("token"), URL) as peer:
        peer.count_providers()
        read_dump(peer, read_dump(peer))


def report_to_placement():
    asked = AgentSettings(name="n1", root=linux_root(Path("root"), nodes=1, cores=1, threads=1))
    with closing(Api(URL, Credentials("token"))) as api:
        Agent(api, asked, load_drivers(asked)).report()


for use, service in (
    (read_nova, samples.NOVA),
    (read_placement, samples.PLACEMENT),
    (report_to_placement, samples.PLACEMENT),
):
    good = {path: json.dumps(body) for path, body in service.items()}
    PARSERS[use.__name__] = partial(answering, use), damaged_reply, [good]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    use_environment(monkeypatch, {"BERTH_HOME": tmp_path})
    # Loading the system's certificates would take most of the time.
    monkeypatch.setattr(
        ssl, "create_default_context", lambda **_: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    )


@pytest.mark.filterwarnings("ignore:Query string argument")
@pytest.mark.parametrize("examples", [40, pytest.param(1500, marks=pytest.mark.release)])
@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused_with_a_message(name, examples):
    read, damage, good = PARSERS[name]
    for sample in good:
        read(sample)

    @given(st.sampled_from(good), st.randoms(use_true_random=True))
    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    def check(sample, rng):
        damaged = damage(rng, sample)
        note(f"{damaged!r:.2000}")
        try:
            read(damaged)
        except REFUSALS as refusal:
            assert str(refusal)  # noqa: PT017

    check()


@pytest.mark.parametrize(
    ("name", "damaged", "advice"),
    [
        ("proc_and_sys", f"MemTotal: {'9' * 5000} kB|\ud800", "has no MemTotal"),
        ("settings_file", f"port = {'9' * 5000}", "not valid TOML"),
        ("database_url", "~nobody-at-all/a.db", "cannot be used"),
        ("database_url", f"{'a' * 300}/a.db", "cannot be used"),
        ("database_url", "mariadb://u@h/\udcff", "cannot be printed"),
        ("read_nova", {"servers": '{"servers": [{"id": "1"}], "servers_links": [1]}'}, "same page"),
        ("read_nova", {"os-aggregates": "[" * 5000}, "another form"),
        ("read_placement", {"": "[" * 5000}, "not the root"),
        ("read_placement", {"resource_providers": None}, "not Placement's"),
        ("report_to_placement", {"traits": '{"a":' + "[" * 5000}, "not the address"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_damage_that_is_rarely_drawn(name, damaged, advice):
    read, _, (good, *_) = PARSERS[name]
    with pytest.raises(BerthError, match=advice):
        read(good | damaged if isinstance(damaged, dict) else damaged)
