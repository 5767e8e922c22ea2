// Recent decisions, and a form that tries a request without booking it.

import { all, call, one } from "./api.js";
import { address, badge, empty, field, h, heading, problem, select, table, when } from "./dom.js";
import { drawDecision } from "./funnel.js";

const RECENT = 30;

export async function whyPage({ me, name, params }) {
  if (name) {
    const decision = await one("decisions", name);
    return [
      h("a.back", { href: address("why") }, "← Why"),
      heading(`Decision ${decision.id}`, `${decision.action} · project ${decision.project} · ${when(decision.at)}`),
      drawDecision(decision, me),
    ];
  }
  const [flavors, groups, recent, tried] = await Promise.all([
    all("flavors"),
    all("groups", { project: me.project }),
    call("decisions", { query: { limit: RECENT, before: params.get("before") } }),
    params.has("count") && attempt(params, me).catch((error) => problem(error.message)),
  ]);
  return [
    heading("Why", "Try a request, which books nothing, or open a recent decision."),
    form(params, flavors, groups),
    tried,
    recent.decisions.length
      ? history(recent)
      : empty("No decisions yet", "Each ", h("code", "berth server place"), " will be listed here."),
  ];
}

function form(params, flavors, groups) {
  const text = (name, placeholder) => h("input", { name, placeholder, value: params.get(name) });
  const submit = (event) => {
    event.preventDefault();
    const wanted = address("why", null, Object.fromEntries(new FormData(event.target)));
    // The same request may have another answer by now.
    if (location.hash === wanted) dispatchEvent(new Event("hashchange"));
    else location.hash = wanted;
  };
  const flavor = params.has("count") ? params.get("flavor") : flavors[0]?.name;
  const count = { name: "count", type: "number", min: 1, max: 1000, required: true };
  return h("form.card.controls", { onsubmit: submit },
    field("Flavor", select("flavor", [["", "none"], ...flavors.map(({ name }) => name)], flavor)),
    field("Count", h("input", { ...count, value: params.get("count") ?? 1 })),
    field("Group", select("group", [["", "none"], ...groups.map(({ id, name }) => [id, name])], params.get("group"))),
    field("Resources", text("resources", "VCPU=4 MEMORY_MB=8192")),
    field("Traits", text("traits", "HW_CPU_X86_AVX2")),
    field("Labels", text("labels", "row=a")),
    h("button", { name: "try" }, "Try it"));
}

async function attempt(params, me) {
  // Commas separate words too, except inside a condition such as in:A,B.
  const words = (name) => (params.get(name) ?? "").split(/\s+/)
    .flatMap((word) => (word.includes("in:") ? word : word.split(","))).filter(Boolean);
  const pairs = (name, read) => Object.fromEntries(words(name).map((word) => {
    const [, key, value] = word.match(/^([^=:]+)[=:](.+)$/) ?? [];
    if (!key) throw new Error(`Write ${name} as NAME=VALUE, not "${word}".`);
    return [key, read(value)];
  }));
  const body = {
    name: params.get("flavor") || "The request",
    count: Number(params.get("count")),
    flavor: params.get("flavor"),
    group: params.get("group"),
    resources: pairs("resources", (value) => (/^\d+$/.test(value) ? Number(value) : value)),
    traits: words("traits"),
    labels: pairs("labels", String),
  };
  return drawDecision(await call("explain", { body }), me);
}

function history({ decisions, next }) {
  const rows = decisions.map(({ id, at, name, project, refusal, choices }) => {
    const hosts = [...new Set(choices.map(({ host }) => host))];
    return [
      h("a", { href: address("why", id) }, name),
      refusal ? badge("bad", refusal.cause) : badge("good", "placed"),
      h("span.outcome", refusal?.message ?? hosts.slice(0, 4).join(", ") + (hosts.length > 4 ? ", …" : "")),
      project,
      h("time", when(at)),
    ];
  });
  return h("section.card",
    h("h2", "Recent decisions"),
    table(["Request", "Outcome", "Hosts, or why not", "Project", "Time"], rows),
    next && h("a", { href: address("why", null, { before: decisions.at(-1).id }) }, "Older →"));
}
