// The map: a square for each host, filled as far as a resource is used.

import { call } from "./api.js";
import {
  address, bar, counted, domainsOf, empty, field, filters, h, heading, number, percent, select,
} from "./dom.js";

const MARKS = { up: "", disabled: "–", down: "✕" };
const HINT = "Point at a host, or Tab to a group of them and use the arrow keys.";
const sum = (values, indexes) => indexes.reduce((total, index) => total + values[index], 0);

export const noHosts = () =>
  empty("No hosts yet", "Add them with ", h("code", "berth fleet apply fleet.yaml"), " or ",
    h("code", "berth agent"), ".");

export async function fleetPage({ params }) {
  const map = await call("fleet/map");
  if (!map.names.length) return [heading("Fleet"), noHosts()];
  const classes = Object.keys(map.resources);
  const by = params.get("by") ?? map.scopes[0] ?? "-";
  const resource = [params.get("resource"), "VCPU", ...classes].find((name) => classes.includes(name));
  const trait = params.get("trait");
  const having = map.trait_sets.map((traits) => !trait || traits.includes(trait));
  const shown = (index) => having[map.traits[index]];
  const nothing = map.names.map(() => 0);
  const stock = map.resources[resource] ?? { capacity: nothing, used: nothing };

  const describe = (index) => {
    const [used, capacity] = [stock.used[index], stock.capacity[index]];
    const use = capacity
      ? `${number(used)} of ${number(capacity)} ${resource} (${percent(used, capacity)}%)`
      : `no ${resource ?? "resources"}`;
    return `${map.names[index]}: ${use}${map.states[index] === "up" ? "" : `, ${map.states[index]}`}`;
  };
  const cell = (index, place) => {
    const label = describe(index);
    const link = { href: address("fleet", map.names[index]), "aria-label": label, title: label };
    const level = stock.capacity[index] ? levelOf(stock.used[index] / stock.capacity[index]) : "none";
    return square("a", level, map.states[index], { ...link, tabindex: place ? -1 : 0 });
  };
  const cards = domainsOf(map, by)
    .map(([name, hosts]) => [name ?? (by === "-" ? "All hosts" : `No ${by}`), hosts.filter(shown)])
    .filter(([, hosts]) => hosts.length)
    .map(([name, hosts]) => {
      const use = `${percent(sum(stock.used, hosts), sum(stock.capacity, hosts))}%`;
      const title = h(".title", h("h2", name), h("span.muted", `${counted(hosts.length, "host")} · ${use}`));
      return h(`section.card.domain${hosts.length > 120 ? ".wide" : ""}`, title, h(".cells", hosts.map(cell)));
    });

  const readout = h("p.readout", HINT);
  const tell = ({ target }) => (readout.textContent = target.title || HINT);
  const traits = [...new Set([...map.trait_sets.flat(), trait ?? []].flat())].sort();
  const hosts = [...map.names.keys()].filter(shown);
  return [
    heading("Fleet", summary(map, hosts, trait)),
    h(".totals", classes.slice(0, 8).map((name) => total(name, map.resources[name], hosts))),
    h(".toolbar",
      filters("fleet",
        field("Group by", select("by", [...Object.keys(map.labels), ["-", "nothing"]], by)),
        field("Colour by", select("resource", classes, resource)),
        field("With trait", select("trait", [["", "any"], ...traits], trait))),
      legend()),
    cards.length
      ? [h(".map", { onkeydown: walk, onmouseover: tell, onfocusin: tell }, cards), readout]
      : empty(`No host has ${trait}`, "Choose another trait."),
  ];
}

/** Tenths, but 0 only when empty and 10 only when full. */
function levelOf(share) {
  if (share > 1) return "over";
  return share % 1 ? Math.min(Math.max(Math.round(share * 10), 1), 9) : share * 10;
}

function square(tag, level, state, attributes = {}) {
  const mark = MARKS[state] || (level === "over" ? "!" : "");
  return h(`${tag}.cell.level-${level}.${state}`, attributes, mark);
}

function summary(map, hosts, trait) {
  const count = (state) => hosts.filter((index) => map.states[index] === state).length;
  const odd = ["disabled", "down"].filter(count).map((state) => `${number(count(state))} ${state}`);
  return [counted(hosts.length, "host") + (trait ? ` with ${trait}` : ""), ...odd].join(" · ");
}

function total(name, stock, hosts) {
  const [used, capacity] = [sum(stock.used, hosts), sum(stock.capacity, hosts)];
  return h(".card.total",
    h(".title", h("span", name), h("strong", `${percent(used, capacity)}%`)),
    bar(["kept", used / capacity || 0]),
    h("span.muted", `${number(used)} of ${number(capacity)}`));
}

function legend() {
  const keys = [
    [0, "up", "empty"], [5, "up", "half"], [10, "up", "full"], ["over", "up", "over"],
    ["none", "up", "has none"], [0, "disabled", "disabled"], [0, "down", "down"],
  ];
  return h(".legend", keys.map(([level, state, text]) => h("span", square("span", level, state), text)));
}

/** One Tab stop for each domain; the arrow keys move within it. */
function walk(event) {
  const cells = [...event.target.parentElement.children];
  const across = cells.filter((cell) => cell.offsetTop === cells[0].offsetTop).length;
  const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: across, ArrowUp: -across }[event.key];
  if (!step) return;
  event.preventDefault();
  cells[cells.indexOf(event.target) + step]?.focus();
}
