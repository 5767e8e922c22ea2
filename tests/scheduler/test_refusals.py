import pytest

from berth import Scheduler
from berth.model.errors import NoValidHost, TooLarge
from berth.scheduler.fit import tree as assign
from tests.support.fleets import AVX2, book, build, group, host, hosts_of


def refusal(fleet, **request):
    return book(fleet, **request).decision.refusal


def numa(name, *vcpus, **more):
    nodes = [{"name": f"{name}-{n}", "resources": {"VCPU": vcpu}} for n, vcpu in enumerate(vcpus)]
    return host(name, resources={}, children=nodes, **more)


def test_a_refusal_counts_each_filter_and_names_the_nearest_miss():
    def hosts(prefix, count, memory, traits, rack):
        resources = {"MEMORY_MB": memory}
        return [
            host(f"{prefix}{n}", resources=resources, traits=traits, rack=rack)
            for n in range(count)
        ]

    fleet = build(
        hosts=hosts("old", 12, 65536, [], "a")
        + hosts("tiny", 18, 1024, [AVX2], "a")
        + hosts("near", 1, 30720, [AVX2], "a")
        + hosts("taken", 9, 65536, [AVX2], "b"),
        groups=[group("db", ("anti-affinity", "rack"))],
    )
    request = {"resources": {"MEMORY_MB": 32768}, "traits": [AVX2], "group": "db"}
    book(fleet, **request)
    refused = refusal(fleet, **request)
    assert refused.message == (
        "40 hosts: 12 lack HW_CPU_X86_AVX2, 19 lack memory, 9 are in racks that group db already "
        "uses. Nearest: near0 is 2,048 MB short."
    )
    assert refused.cause == "group"
    counts = [(reason.filter, reason.removed) for reason in refused.reasons]
    assert counts == [("traits", 12), ("capacity", 19), ("group", 9)]


@pytest.mark.parametrize(
    ("request_", "cause", "nearest"),
    [
        ({"traits": ["HW_CPU_X86_SSE"]}, "traits", "lacks HW_CPU_X86_SSE"),
        ({"traits": [f"!{AVX2}"]}, "traits", f"has {AVX2}"),
        (
            {"traits": ["in:HW_CPU_X86_SSE,HW_CPU_X86_MMX"]},
            "traits",
            "lacks HW_CPU_X86_MMX or HW_CPU_X86_SSE",
        ),
        ({"labels": {"row": "b"}}, "labels", "lacks the label row=b"),
        ({"labels": {"row": "!a"}}, "labels", "has the label row=a"),
        ({"resources": {"VCPU": 14}}, "capacity", "is 2 VCPU short"),
        ({"resources": {"VCPU": 10}}, "capacity", "gives VCPU only up to 8 in steps of 2"),
        ({"resources": {"VCPU": 3}}, "capacity", "gives VCPU only up to 8 in steps of 2"),
        ({"resources": {"PGPU": 1}}, "capacity", "has no PGPU"),
    ],
)
def test_causes(request_, cause, nearest):
    vcpu = {"total": 8, "reserved": 2, "allocation_ratio": 2.0, "max_unit": 8, "step_size": 2}
    fleet = build(hosts=[host("n", vcpu, traits=[AVX2], row="a")])
    refused = refusal(fleet, **{"resources": {"VCPU": 2}} | request_)
    assert (refused.cause, refused.nearest[0].message) == (cause, nearest)


def test_disabled_hosts_and_an_empty_fleet():
    assert "no hosts" in refusal(build()).message
    fleet = build(hosts=[host("n", traits=["COMPUTE_STATUS_DISABLED"])])
    assert refusal(fleet).cause == "disabled"


def test_a_bare_metal_node_is_one_unit():
    fleet = build(hosts=[host(name, resources={"CUSTOM_GOLD": 1}) for name in "ab"])
    assert hosts_of(book(fleet, "pack", resources={"CUSTOM_GOLD": 1}, count=2)) == ["a", "b"]
    assert refusal(fleet, resources={"CUSTOM_GOLD": 1}).cause == "capacity"


def test_parts_take_different_providers_and_count_the_roots_traits():
    fleet = build(hosts=[numa("lopsided", 16, 2, traits=[AVX2]), numa("even", 4, 4, traits=[AVX2])])
    request = {"resources": {}, "traits": [AVX2], "parts": [{"resources": {"VCPU": 4}}] * 2}
    (choice,) = book(fleet, **request).decision.choices
    assert choice.allocations == {"even-0": {"VCPU": 4}, "even-1": {"VCPU": 4}}
    assert "2 lack 2 providers with 4 VCPU free" in refusal(fleet, **request).message


def test_several_servers_with_parts_do_not_strand_a_provider():
    fleet = build(hosts=[numa("n", 2, 2, 2)])
    parts = [{"resources": {"VCPU": 1}}] * 2
    assert len(book(fleet, "pack", resources={}, parts=parts, count=3).servers) == 3


def test_many_like_parts_do_not_blow_up():
    fleet = build(hosts=[numa("n", *[1] * 63)])
    part = {"resources": {"VCPU": 1}}
    assert refusal(fleet, resources={}, parts=[part] * 64).cause == "capacity"
    assert refusal(fleet, parts=[part] * 63).cause == "capacity"
    assert book(fleet, parts=[part] * 62).servers


def test_a_success_keeps_its_top_scores():
    fleet = build(hosts=[host("a", 4), host("b", 8), host("c", 8), host("d", 2)])
    (choice,) = book(fleet).decision.choices
    assert [(s.host, s.score) for s in choice.scores] == [("b", 1.0), ("c", 1.0), ("a", 0.5)]


def test_a_fruitless_search_of_many_trees_is_cut_off(monkeypatch):
    fleet = build(hosts=[numa(f"n{number}", 3, 3) for number in range(20)])
    request = {"resources": {"VCPU": 2}, "parts": [{"resources": {"VCPU": 2}}] * 2}
    assert "20 have no set of providers" in refusal(fleet, **request).message
    monkeypatch.setattr(assign, "_MAX_WASTED_STEPS", 100)
    with pytest.raises(TooLarge, match="fewer servers or parts"):
        book(fleet, **request)


def test_the_search_for_runners_up_cannot_fail_a_request(monkeypatch):
    fleet = build(hosts=[numa("fits", 4, 2), *(numa(f"n{number}", 3, 3) for number in range(20))])
    monkeypatch.setattr(assign, "_MAX_WASTED_STEPS", 100)
    request = {"resources": {"VCPU": 2}, "parts": [{"resources": {"VCPU": 2}}] * 2}
    (choice,) = book(fleet, **request).decision.choices
    assert [score.host for score in choice.scores] == ["fits"]


def test_a_tree_that_does_not_fit_is_searched_once_in_a_request(monkeypatch):
    fleet = build(hosts=[*(numa(f"n{number}", 6, 2) for number in range(20)), numa("big", 400, 2)])
    monkeypatch.setattr(assign, "_MAX_WASTED_STEPS", 1_000)
    request = {"resources": {"VCPU": 4}, "parts": [{"resources": {"VCPU": 4}}]}
    assert hosts_of(book(fleet, "pack", count=50, **request)) == ["big"] * 50


def test_a_wide_tree_takes_many_parts():
    fleet = build(hosts=[numa("wide", *[8] * 400)])
    assert hosts_of(book(fleet, parts=[{"resources": {"VCPU": 1}}] * 64)) == ["wide"]


@pytest.mark.parametrize(
    ("traits", "cause", "words"),
    [([AVX2, "COMPUTE_STATUS_DISABLED"], "disabled", "is disabled"), ([], "traits", "lacks")],
)
@pytest.mark.parametrize("others", [[], ["c"]])
def test_a_refused_move_speaks_of_the_host_that_it_could_go_to(traits, cause, words, others):
    hosts = [host("a", traits=[AVX2]), host("b", traits=traits)]
    scheduler = Scheduler({"hosts": hosts + [host(name, traits=[AVX2]) for name in others]})
    scheduler.place({"name": "vm", "resources": {"VCPU": 1}, "traits": [AVX2]})
    with pytest.raises(NoValidHost, match=f"Nearest: b {words}") as caught:
        scheduler.move("vm", host="b" if others else None)
    assert caught.value.refusal.cause == cause
    assert [miss.host for miss in caught.value.refusal.nearest] == ["b"]


def test_a_host_that_only_a_rule_bars_is_nearer_than_one_without_the_trait():
    fleet = build(
        hosts=[host("old", rack="a"), host("new", traits=[AVX2], rack="b")],
        groups=[group("db", ("anti-affinity", "rack"))],
    )
    book(fleet, traits=[AVX2], group="db")
    assert [m.host for m in refusal(fleet, traits=[AVX2], group="db").nearest] == ["new", "old"]


def test_preferences_rank_by_how_many_are_met_and_never_refuse():
    hosts = [host("none", 1), host("one", 1, row="a"), host("both", 1, traits=[AVX2], row="a")]
    prefer = {"traits": [AVX2], "labels": {"row": "a"}}
    assert hosts_of(book(build(hosts=hosts), count=3, prefer=prefer)) == ["both", "one", "none"]


def test_no_guest_is_wider_than_its_host():
    fleet = build(hosts=[host("n", {"total": 8, "allocation_ratio": 4})])
    assert "1 has fewer than 16 CPU threads" in refusal(fleet, resources={"VCPU": 16}).message


def test_a_trait_on_a_device_is_not_called_missing():
    card = {"name": "card", "resources": {"PGPU": 1}, "traits": ["CUSTOM_A100"]}
    fleet = build(hosts=[host("gpu", children=[card]), host("bare")])
    assert refusal(fleet, traits=["CUSTOM_A100"]).reasons[0].message == (
        "1 lacks CUSTOM_A100, 1 has CUSTOM_A100 only on a provider that this request does not use"
    )
