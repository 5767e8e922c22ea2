// How many more of each flavor fit, and which CPU traits are where.

import { all, call } from "./api.js";
import {
  address, bar, counted, domainsOf, empty, field, filters, h, heading, number, select, table,
} from "./dom.js";
import { noHosts } from "./fleet.js";

const MOST_DOMAINS = 500;

export async function capacityPage({ params }) {
  const map = await call("fleet/map");
  if (!map.names.length) return [heading("Capacity"), noHosts()];
  const by = [params.get("by"), ...map.scopes].find((scope) => map.scopes.includes(scope));
  const flavors = await all("capacity", { by });
  const every = domainsOf(map, by);
  const domains = every.slice(0, MOST_DOMAINS);
  const title = (name) => name ?? (by ? `No ${by}` : "All hosts");
  return [
    heading("Capacity", "Each figure is for that flavor alone, if nothing else were booked first."),
    flavors.length
      ? h(".totals", flavors.map(total))
      : empty("No flavors yet", "Capacity is counted in flavors. Make one with ", h("code", "berth flavor create"), "."),
    by && h(".toolbar", filters("capacity", field("Domains", select("by", map.scopes, by)))),
    every.length > MOST_DOMAINS && h("p.muted", `The first ${MOST_DOMAINS} of ${number(every.length)} domains are shown.`),
    by && flavors.length > 0 && h("section.card", h("h2", "How many more fit"), fits(flavors, domains, by, title)),
    h("section.card", h("h2", "Hosts with each CPU trait"), traits(map, domains, by, title)),
  ];
}

function total({ name, fits, exact, limited_by, message }) {
  return h(".card.total", { title: message },
    h("a", { href: address("why", null, { flavor: name, count: 1 }) }, name),
    h("strong.big", `${exact ? "" : "≥ "}${number(fits)}`, h("span.muted", " more")),
    h("span.muted", `Limited by ${limited_by}`));
}

function fits(flavors, domains, by, title) {
  const columns = flavors.map((flavor) => new Map(flavor.domains.map(({ name, fits }) => [name, fits])));
  const most = columns.map((column) => [...column.values()].reduce((a, b) => Math.max(a, b), 1));
  const rows = domains.map(([name]) => [
    title(name),
    ...columns.map((column, index) => figure(column.get(name) ?? 0, most[index])),
  ]);
  return table([h("span", by), ...flavors.map(({ name }) => `>${name}`)], rows);
}

function traits(map, domains, by, title) {
  const sets = map.trait_sets.map((names) => new Set(names));
  const known = [...new Set(map.trait_sets.flat())].filter((name) => name.startsWith("HW_CPU_")).sort();
  if (!known.length) {
    return h("p.muted", "No host reports any. Run ", h("code", "berth agent"), " on each to find them.");
  }
  const short = (name) => name.replace(/^HW_CPU_(X86_)?/, "");
  const everywhere = known.filter((name) => sets.every((set) => set.has(name)));
  const varying = known.filter((name) => !everywhere.includes(name));
  const rows = domains.map(([name, hosts]) => [
    [title(name), h("span.muted", ` · ${counted(hosts.length, "host")}`)],
    ...varying.map((trait) =>
      figure(hosts.filter((host) => sets[map.traits[host]].has(trait)).length, hosts.length)),
  ]);
  return [
    everywhere.length > 0 && h("p.muted", `Every host has ${everywhere.map(short).join(", ")}.`),
    varying.length > 0 && table([h("span", by ?? ""), ...varying.map((name) => `>${short(name)}`)], rows),
  ];
}

const figure = (count, most) =>
  h(`span.figure${count ? "" : ".muted"}`, number(count), bar(["kept", count / most]));
