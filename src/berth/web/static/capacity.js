// How many more of each flavor fit, and which CPU traits are where.

import { address } from "./address.js";
import { all } from "./api.js";
import { h } from "./dom.js";
import { byDomain, counted, domainName, number } from "./format.js";
import { chosenLabel, domainsOf, labelOptions, loadMap, UNGROUPED } from "./hosts.js";
import {
  card,
  code,
  empty,
  field,
  filters,
  heading,
  hostLink,
  inBatches,
  link,
  noHosts,
  note,
  prose,
  select,
  table,
} from "./parts.js";

const DOMAINS_AT_A_TIME = 50;
// The limits whose names do not say what they are. Any other is a resource class or a filter.
const LIMITS = { numa: "NUMA nodes", disabled: "hosts that are disabled or down" };

export async function capacityPage({ params }) {
  const map = await loadMap();
  if (!map.names.length) return [heading("Capacity"), noHosts()];
  const by = chosenLabel(map, params);
  const flavors = await all("capacity", { by: by !== UNGROUPED && by });
  const advice = [
    "Capacity is counted in flavors. Make one with ",
    code("berth flavor create"),
    ".",
  ];
  return [
    h(
      ".toolbar",
      heading("Capacity", note("Each figure is for that flavor alone.")),
      filters("capacity", field("Split by", select("by", ["host", ...labelOptions(map)], by))),
    ),
    flavors.length ? h(".totals", flavors.map(total)) : empty("No flavors yet", advice),
    by !== UNGROUPED && flavors.length > 0 && card("How many more fit", await fits(flavors, by)),
    card("Hosts with each CPU trait", await traits(map, by)),
  ];
}

function total({ name, fits, exact, limited_by, message, unverified }) {
  return h(
    ".card.total",
    { title: message },
    link(name, "why", null, { flavor: name, count: 1 }),
    fits || !exact
      ? h("p", h("strong.big", exact ? "" : "≥ ", number(fits)), h("span.muted", " more"))
      : h("strong.big.bad", "None fit"),
    note(`Limited by ${LIMITS[limited_by] ?? limited_by}`),
    fits > 0 && unverified.map((need) => h("p.warn", "Fewer may fit. ", prose(need))),
  );
}

async function fits(flavors, by) {
  const columns = flavors.map(({ domains }) => ({
    counts: new Map(domains.map(({ name, fits }) => [name, fits])),
    most: domains.reduce((most, { fits }) => Math.max(most, fits), 1),
  }));
  const draw = (name) =>
    h(
      "tr",
      domainCell(name, by),
      columns.map(({ counts, most }) => shaded(counts.get(name) ?? 0, most)),
    );
  const names = [...columns[0].counts.keys()].sort(byDomain);
  return [
    note("The stronger the shade, the more room for that flavor."),
    await matrix("Room by domain", [by, ...flavors.map(({ name }) => name)], names, draw),
  ];
}

async function traits(map, by) {
  const known = [...new Set(map.trait_sets.flat())].filter((name) => name.includes("HW_CPU_"));
  if (!known.length)
    return note("No host reports any. Run ", code("berth agent"), " on each to find them.");
  // Traits that the very same hosts have share a column, so each is about one CPU generation.
  const pattern = (trait) => map.trait_sets.map((set) => Number(set.includes(trait))).join("");
  const alike = [...Map.groupBy(known.sort(), pattern)];
  const everywhere = alike.find(([having]) => !having.includes("0"));
  const hostsWith = (having, hosts) =>
    hosts.filter((host) => having[map.traits[host]] === "1").length;
  const every = [...map.names.keys()];
  const columns = alike
    .filter((column) => column !== everywhere)
    .map(([having, names]) => ({ having, names, hosts: hostsWith(having, every) }))
    .sort((a, b) => b.hosts - a.hosts);

  const short = (trait) => trait.replace(/HW_CPU_(X86_)?/, "");
  const title = ({ names }) =>
    names.map((trait) => h("", link(short(trait), "fleet", null, { by, trait })));
  const draw = ([name, hosts]) =>
    h(
      "tr",
      domainCell(name, by, by !== "host" && h("span.muted", ` · ${counted(hosts.length, "host")}`)),
      columns.map(({ having, names: [lacks] }) => {
        const count = hostsWith(having, hosts);
        const lacking = address("fleet", null, { by, find: name, lacks, as: "list" });
        return shaded(count, hosts.length, count < hosts.length && lacking);
      }),
    );
  const headings = [by === UNGROUPED ? "Fleet" : by, ...columns.map(title)];
  return [
    everywhere && note(`Every host has ${everywhere[1].map(short).join(", ")}.`),
    columns.length > 0 && [
      note("A figure that is a link leads to the hosts that lack the trait."),
      await matrix("CPU traits by domain", headings, domainsOf(map, by), draw),
    ],
  ];
}

async function matrix(label, headings, domains, draw) {
  const frame = table(label, headings, []);
  frame.classList.add("matrix");
  const body = frame.querySelector("tbody");
  return [frame, await inBatches(body, domains, DOMAINS_AT_A_TIME, draw, label)];
}

function domainCell(name, by, remark) {
  const rest = by === UNGROUPED ? "All hosts" : domainName(null, by);
  const title = by === "host" ? hostLink(name) : link(name, "fleet", null, { by, find: name });
  return h(
    "th",
    { scope: "row" },
    h(".name", { title: name }, name === null ? rest : title, remark),
  );
}

const shaded = (count, most, href) =>
  h(
    count ? "td" : "td.muted",
    { "--share": count / most },
    href ? h("a", { href }, number(count)) : number(count),
  );
