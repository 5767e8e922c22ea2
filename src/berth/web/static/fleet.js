// The Fleet page: which hosts to show, and their totals.

import { address } from "./address.js";
import { h } from "./dom.js";
import { classesOf, counted, domainName, number, percent, usage } from "./format.js";
import { planLinks } from "./goal.js";
import { chosenLabel, labelColumn, labelOptions, loadMap, sum, UNGROUPED } from "./hosts.js";
import { drawMap, legend } from "./map.js";
import { measureNamed, measureOptions } from "./measures.js";
import {
  badge,
  bar,
  card,
  empty,
  field,
  filters,
  finder,
  heading,
  hostLink,
  inBatches,
  input,
  link,
  meter,
  noHosts,
  note,
  row,
  select,
  table,
} from "./parts.js";

const MOST_TOTALS = 8;
const HOSTS_AT_A_TIME = 100;
const POOLS_AT_A_TIME = 6;
const TROUBLES = new Map([
  ["down", { text: "down", tone: "bad" }],
  ["over", { text: "over capacity", tone: "bad" }],
  ["disabled", { text: "disabled", tone: "warn" }],
]);
const ORDERS = [
  ["", "name"],
  ["fullest", "fullest first"],
  ["emptiest", "emptiest first"],
];
const FORMS = [
  ["", "map"],
  ["list", "list"],
];

export async function fleetPage({ params }) {
  const map = await loadMap();
  if (!map.names.length) return [heading("Fleet"), noHosts()];
  const by = chosenLabel(map, params);
  const resource = params.resource ?? classesOf(map.resources)[0];
  const measure = await measureNamed(map, resource);
  // A domain's whole name means that domain alone: rack-1, and not rack-10 too.
  const domain = labelColumn(map, by).includes(params.find) ? params.find : undefined;
  const found = matching(map, by, domain, params);
  const hosts = params.state ? inState(map, found, params.state) : found;
  const order = byUse(params.sort);
  if (order) hosts.sort((a, b) => order(measure.of(a), measure.of(b)));

  const everyHost = counted(map.names.length, "host");
  const count =
    hosts.length < map.names.length ? `${number(hosts.length)} of ${everyHost}` : everyHost;
  const states = [...TROUBLES].map(([state, { text }]) => [state, text]);
  const traits = [["", "any"], ...[...new Set(map.trait_sets.flat())].sort()];
  const isDown = (host) => labelColumn(map, by)[host] !== domain || map.down.has(host);
  const drawHosts = async () =>
    params.as === "list"
      ? drawList(map, hosts, by, measure)
      : [legend(measure), drawMap(map, hosts, by, measure, order)];
  return [
    h(
      ".toolbar",
      heading("Fleet", note(count), troubles(map, found, params)),
      domain && planLinks(by, domain, [...map.names.keys()].every(isDown)),
    ),
    totals(map, hosts),
    filters(
      "fleet",
      field("Group by", select("by", labelOptions(map), by)),
      field("Colour by", select("resource", measureOptions(map), resource)),
      field("With trait", select("trait", traits, params.trait)),
      field("Without trait", select("lacks", traits.with(0, ["", "none"]), params.lacks)),
      field("State", select("state", [["", "any"], ...states], params.state)),
      field("Sort by", select("sort", ORDERS, params.sort)),
      field("Show as", select("as", FORMS, params.as)),
      field("Find", input("find", params.find, "Host or rack")),
    ),
    measure.remark && note(measure.remark),
    hosts.length
      ? await drawHosts()
      : empty("No host matches", "Loosen the filters, or ", link("show every host", "fleet"), "."),
    map.pools.length > 0 && (await drawPools(map.pools)),
  ];
}

/** The hosts with the right traits, and with the name or in the domain that is looked for. */
function matching(map, by, domain, { trait, lacks, find }) {
  const suits = map.trait_sets.map(
    (traits) => (!trait || traits.includes(trait)) && !traits.includes(lacks),
  );
  const domains = labelColumn(map, by);
  const holds = finder(find);
  const named = (host) =>
    domain ? domains[host] === domain : holds(map.names[host], domains[host]);
  return [...map.names.keys()].filter((host) => suits[map.traits[host]] && named(host));
}

function inState(map, hosts, state) {
  const stocks = Object.values(map.resources);
  const isOver = (host) => stocks.some(({ used, capacity }) => used[host] > capacity[host]);
  if (state === "down") return hosts.filter((host) => map.down.has(host));
  return hosts.filter(state === "over" ? isOver : (host) => map.states[host] === state);
}

/** Compares two percentages, if an order is chosen. Null, for no such resource, comes last. */
function byUse(sort) {
  const sign = sort === "fullest" ? -1 : 1;
  return sort && ((a, b) => (a === null) - (b === null) || sign * (a - b));
}

export function troubles(map, hosts, params) {
  return [...TROUBLES].map(([state, { text, tone }]) => {
    const count = inState(map, hosts, state).length;
    const href = address("fleet", null, { ...params, state });
    return count > 0 && h("a", { href }, badge(tone, `${number(count)} ${text}`));
  });
}

/** Shared pools belong to no host, so they count only towards the totals of the whole fleet. */
export function totals(map, hosts) {
  const isWhole = hosts.length === map.names.length;
  const pools = map.pools.map(({ resources }) => resources);
  const names = classesOf(Object.assign({}, map.resources, ...(isWhole ? pools : [])));
  function total(name) {
    const shared = pools.map((pool) => pool[name]).filter(Boolean);
    const [used, capacity] = ["used", "capacity"].map((key) =>
      (isWhole ? shared : []).reduce(
        (total, pool) => total + pool[key],
        map.resources[name] ? sum(map.resources[name][key], hosts) : 0,
      ),
    );
    if (!used && !capacity) return null; // A class that only other hosts have.
    const remark = shared.length > 0 && `, ${isWhole ? "with" : "without"} shared pools`;
    return h(
      ".card.total",
      h(".title", h("span", name), h("strong.big", `${number(percent(used, capacity))}%`)),
      bar(percent(used, capacity)),
      note(usage(name, used, capacity), remark),
    );
  }
  return h(".totals", names.map(total).filter(Boolean).slice(0, MOST_TOTALS));
}

async function drawList(map, hosts, by, measure) {
  const domains = labelColumn(map, by);
  const draw = (host) => {
    const use = measure.of(host);
    return row(
      hostLink(map.names[host]),
      by === UNGROUPED ? "–" : domainName(domains[host], by),
      use === null ? "–" : h(".gauge", bar(use), `${number(use)}%`),
      map.stateOf(host),
    );
  };
  const frame = table(
    "Hosts",
    ["Host", by === UNGROUPED ? "Domain" : by, measure.title, "State"],
    [],
  );
  frame.classList.add("with-state");
  const more = await inBatches(frame.querySelector("tbody"), hosts, HOSTS_AT_A_TIME, draw);
  return h("section.card", frame, more);
}

async function drawPools(pools) {
  const list = h("ul.tree");
  const draw = ({ name, resources }) =>
    h(
      "li",
      h("strong", hostLink(name)),
      classesOf(resources).map((resource) => meter(resource, resources[resource])),
    );
  return card("Shared pools", list, await inBatches(list, pools, POOLS_AT_A_TIME, draw, "pools"));
}
