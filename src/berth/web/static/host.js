// One host: its tree, traits and servers.

import { call, one } from "./api.js";
import { h } from "./dom.js";
import { amounts, classesOf, counted, naturally, number, percent, usage, when } from "./format.js";
import { back, badge, bar, card, chip, heading, link, note, row, table } from "./parts.js";

export async function hostPage({ name }) {
  const host = await one("hosts", name);
  const { servers, next } = await call("servers", { query: { host: host.id } });
  const headings = ["Name", "Project", "Flavor", "Group", "Holds"];
  return [
    back("Fleet", "fleet"),
    heading(host.name, state(host)),
    h(
      ".host",
      card("Resources", h("ul.tree", branch(host.providers[0], host.providers))),
      h(
        ".stack",
        card("Labels", labels(host)),
        card("Traits", traits(host.providers[0]) || note("None.")),
      ),
    ),
    card(
      counted(host.servers, "server"),
      servers.length
        ? h(".records", table("Servers", headings, servers.map(serverRow)))
        : note("Nothing is booked here."),
      next && note(`The oldest ${number(servers.length)} are shown.`),
    ),
  ];
}

function state({ enabled, state, silent_since, disabled_reason }) {
  if (enabled && state === "up") return badge("good", "up");
  return [
    state === "down" && [badge("bad", "down"), note(`Silent since ${when(silent_since)}.`)],
    !enabled && [badge("warn", "disabled"), disabled_reason && note(disabled_reason)],
  ];
}

function labels(host) {
  const pairs = Object.entries(host.labels).map(([by, find]) => [
    h("dt", by),
    h("dd", link(find, "fleet", null, { by, find })),
  ]);
  return pairs.length ? h("dl", pairs) : note("None.");
}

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

function meter(name, { used, capacity, allocation_ratio }) {
  const ratio = allocation_ratio !== 1 && ` · ratio ${allocation_ratio}`;
  const over = used > capacity && [" ", badge("bad", "over")];
  return h(
    ".meter",
    h("span", name),
    bar(percent(used, capacity)),
    h("span.muted", usage(name, used, capacity), ratio, over),
  );
}

function serverRow(server) {
  const lost = server.lost_traits.map((trait) => [" ", badge("bad", `lost ${trait}`)]);
  const held = Object.keys(server.allocations)
    .sort(naturally)
    .map((provider) => {
      const where = provider !== server.host && `${provider}: `;
      return h("", where, amounts(server.allocations[provider]));
    });
  const group = server.group_id ? link(server.group, "groups", server.group_id) : "–";
  return row([server.name || server.id, lost], server.project, server.flavor ?? "–", group, held);
}
