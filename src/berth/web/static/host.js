// One host: its tree, traits, NUMA nodes, load and servers.

import { call, one } from "./api.js";
import { h } from "./dom.js";
import { classesOf, counted, number, when } from "./format.js";
import { planLinks } from "./goal.js";
import { loadCard } from "./load.js";
import { numaCard } from "./numa.js";
import { back, badge, card, chip, facts, heading, link, meter, note, row, table } from "./parts.js";
import { holdings, lostTraits } from "./server.js";

const SHARED = "MISC_SHARES_VIA_AGGREGATE";

export async function hostPage({ name }) {
  const host = await one("hosts", name);
  const isPool = host.traits.includes(SHARED);
  const [{ servers, next }, load] = await Promise.all([
    call("servers", { query: { host: host.id } }),
    !isPool && loadCard("hosts", host.id),
  ]);
  const headings = ["Name", "Project", "Flavor", "Group", "Holds"];
  return [
    back("Fleet", "fleet"),
    h(
      ".toolbar",
      heading(host.name, isPool ? note("A shared pool") : state(host)),
      !isPool && planLinks("host", host.name, host.state === "down"),
    ),
    h(
      ".host",
      card("Resources", h("ul.tree", branch(host.providers[0], host.providers))),
      h(
        ".stack",
        card("Labels", labels(host) || note("None.")),
        card("Traits", traits(host.providers[0]) || note("None.")),
      ),
    ),
    host.numa.length > 0 && numaCard(host.numa, servers),
    load,
    card(
      counted(host.servers, "server"),
      servers.length
        ? h(".records", table("Servers", headings, servers.map(serverRow)))
        : note("Nothing is booked here."),
      next && note(`The oldest ${number(servers.length)} are shown.`),
    ),
  ];
}

function state({ enabled, state, silent_since, forced_down, disabled_reason }) {
  if (enabled && state === "up") return badge("good", "up");
  const how = forced_down ? "Marked down" : "Silent";
  return [
    state === "down" && [badge("bad", "down"), note(`${how} since ${when(silent_since)}.`)],
    !enabled && [badge("warn", "disabled"), disabled_reason && note(disabled_reason)],
  ];
}

const labels = (host) =>
  facts(
    Object.entries(host.labels).map(([by, find]) => [by, link(find, "fleet", null, { by, find })]),
  );

function traits(provider) {
  const chips = provider.traits.map((trait) => chip(link(trait, "fleet", null, { trait })));
  return chips.length > 0 && h(".chips", chips);
}

function branch(provider, providers) {
  const children = providers.filter(({ parent }) => parent === provider.name);
  return h(
    "li",
    h("strong", provider.name),
    classesOf(provider.resources).map((name) => meter(name, provider.resources[name])),
    provider.parent && traits(provider),
    children.length > 0 &&
      h(
        "ul.tree",
        children.map((child) => branch(child, providers)),
      ),
  );
}

function serverRow(server) {
  const name = [link(server.name, "servers", server.id), lostTraits(server)];
  const group = server.group_id ? link(server.group, "groups", server.group_id) : "–";
  return row(name, server.project, server.flavor ?? "–", group, holdings(server));
}
