// The Fleet page: which hosts to show, and their totals.

import { address } from "./address.js";
import { h } from "./dom.js";
import { classesOf, counted, number, percent, usage } from "./format.js";
import { chosenLabel, labelColumn, labelOptions, loadMap, sum } from "./hosts.js";
import { drawMap, legend } from "./map.js";
import {
  badge,
  bar,
  empty,
  field,
  filters,
  finder,
  heading,
  input,
  link,
  noHosts,
  note,
  select,
} from "./parts.js";

const MOST_TOTALS = 8;
const TROUBLES = new Map([
  ["down", { text: "down", tone: "bad" }],
  ["over", { text: "over capacity", tone: "bad" }],
  ["disabled", { text: "disabled", tone: "warn" }],
]);

export async function fleetPage({ params }) {
  const map = await loadMap();
  if (!map.names.length) return [heading("Fleet"), noHosts()];
  const classes = classesOf(map.resources);
  const by = chosenLabel(map, params);
  const resource = params.resource ?? classes[0];
  const found = matching(map, by, params);
  const hosts = params.state ? inState(map, found, params.state) : found;

  const everyHost = counted(map.names.length, "host");
  const count =
    hosts.length < map.names.length ? `${number(hosts.length)} of ${everyHost}` : everyHost;
  const states = [...TROUBLES].map(([state, { text }]) => [state, text]);
  const traits = [...new Set(map.trait_sets.flat())].sort();
  return [
    heading("Fleet", note(count), troubles(map, found, params)),
    h(
      ".totals",
      classes.slice(0, MOST_TOTALS).map((name) => total(map, name, hosts)),
    ),
    filters(
      "fleet",
      field("Group by", select("by", labelOptions(map), by)),
      field("Colour by", select("resource", classes, resource)),
      field("With trait", select("trait", [["", "any"], ...traits], params.trait)),
      field("State", select("state", [["", "any"], ...states], params.state)),
      field("Find", input("find", params.find, "A host or domain")),
    ),
    hosts.length
      ? [legend(resource), drawMap(map, hosts, by, resource)]
      : empty("No host matches", "Loosen the filters, or ", link("show every host", "fleet"), "."),
  ];
}

/** The hosts with the trait, and with the name or in the domain that is looked for. */
function matching(map, by, { trait, find }) {
  const having = map.trait_sets.map((traits) => !trait || traits.includes(trait));
  const domains = labelColumn(map, by);
  // A domain's whole name means that domain alone: rack-1, and not rack-10 too.
  const isDomain = Boolean(find) && domains.includes(find);
  const holds = finder(find);
  const named = (host) =>
    isDomain ? domains[host] === find : holds(map.names[host], domains[host]);
  return [...map.names.keys()].filter((host) => having[map.traits[host]] && named(host));
}

function inState(map, hosts, state) {
  const stocks = Object.values(map.resources);
  const isOver = (host) => stocks.some(({ used, capacity }) => used[host] > capacity[host]);
  return hosts.filter(state === "over" ? isOver : (host) => map.states[host] === state);
}

function troubles(map, hosts, params) {
  return [...TROUBLES].map(([state, { text, tone }]) => {
    const count = inState(map, hosts, state).length;
    const href = address("fleet", null, { ...params, state });
    return count > 0 && h("a", { href }, badge(tone, `${number(count)} ${text}`));
  });
}

function total(map, name, hosts) {
  const used = sum(map.resources[name].used, hosts);
  const capacity = sum(map.resources[name].capacity, hosts);
  return h(
    ".card.total",
    h(".title", h("span", name), h("strong.big", `${number(percent(used, capacity))}%`)),
    bar(percent(used, capacity)),
    note(usage(name, used, capacity)),
  );
}
