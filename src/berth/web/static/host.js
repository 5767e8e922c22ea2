// One host: its tree, traits and servers.

import { call, one } from "./api.js";
import { address, amounts, badge, bar, chips, counted, h, number, table, when } from "./dom.js";

export async function hostPage({ name }) {
  const host = await one("hosts", name);
  const { servers, next } = await call("servers", { query: { host: host.id } });
  const labels = Object.entries(host.labels).map(([key, value]) => `${key}=${value}`);
  return [
    h("a.back", { href: address("fleet") }, "← Fleet"),
    h(".heading",
      h("h1", host.name),
      host.enabled ? badge("good", "enabled") : badge("warn", "disabled"),
      host.state === "down" && badge("bad", `down since ${when(host.silent_since)}`),
      host.disabled_reason && h("p.muted", host.disabled_reason)),
    chips(labels),
    h("section.card", h("h2", "Providers"), h("ul.tree", branch(host.providers[0], host.providers))),
    h("section.card",
      h("h2", counted(host.servers, "server")),
      servers.length
        ? table(["Name", "Project", "Flavor", "Group", "Holds"], servers.map(serverRow))
        : h("p.muted", "Nothing is booked here."),
      next && h("p.muted", `The oldest ${number(servers.length)} are shown.`)),
  ];
}

function branch(provider, providers) {
  const children = providers.filter(({ parent }) => parent === provider.name);
  const meters = Object.entries(provider.resources).map(([name, stock]) => {
    const ratio = stock.allocation_ratio === 1 ? "" : ` (${stock.allocation_ratio}× overcommit)`;
    return h(".meter",
      h("span", name),
      bar(["kept", stock.used / stock.capacity || 0]),
      h("span.muted", `${number(stock.used)} of ${number(stock.capacity)}${ratio}`));
  });
  return h("li",
    h("strong", provider.name),
    meters,
    chips(provider.traits),
    children.length > 0 && h("ul.tree", children.map((child) => branch(child, providers))));
}

function serverRow(server) {
  const lost = server.lost_traits.length > 0 && badge("bad", `lost ${server.lost_traits.join(", ")}`);
  const held = Object.entries(server.allocations).map(([provider, resources]) =>
    h("", provider === server.host ? "" : `${provider}: `, amounts(resources)));
  const group = server.group_id && h("a", { href: address("groups", server.group_id) }, server.group);
  return [[server.name, " ", lost], server.project, server.flavor, group, held];
}
