// What a host's square can show. A measure gives each host a percentage, or null if it has none.

import { rarely } from "./api.js";
import { classesOf, counted, number, percent, usage } from "./format.js";
import { sum } from "./hosts.js";

const LOADS = new Map([
  ["load:VCPU", { resource: "VCPU", when: "now", title: "CPU now" }],
  ["peak:VCPU", { resource: "VCPU", when: "peak", title: "CPU peak" }],
  ["load:MEMORY_MB", { resource: "MEMORY_MB", when: "now", title: "Memory now" }],
  ["peak:MEMORY_MB", { resource: "MEMORY_MB", when: "peak", title: "Memory peak" }],
]);

const MEANINGS = {
  now: "Measured load: the mean that is expected for this hour.",
  peak: "Measured load: the highest hour that is expected within a day.",
};

export const measureOptions = (map) => [
  ...classesOf(map.resources),
  ...[...LOADS].map(([key, { title }]) => [key, title]),
];

export const measureNamed = async (map, key) =>
  LOADS.has(key) ? measured(map, await rarely("load"), LOADS.get(key)) : booked(map, key);

function booked(map, resource) {
  const nothing = map.names.map(() => 0);
  const known = Object.hasOwn(map.resources, resource);
  const { used, capacity } = known ? map.resources[resource] : { used: nothing, capacity: nothing };
  return {
    name: resource ?? "resources",
    title: `${resource ?? "Resources"} booked`,
    of: (host) => (capacity[host] || used[host] ? percent(used[host], capacity[host]) : null),
    ofAll: (hosts) =>
      sum(capacity, hosts) ? percent(sum(used, hosts), sum(capacity, hosts)) : null,
    amount: (host) => usage(resource, used[host], capacity[host]),
  };
}

function measured(map, load, { resource, when, title }) {
  const byName = new Map(load.hosts.map((host) => [host.name, host[when][resource]]));
  const { of: bookedOn } = booked(map, resource);
  const hasReadings = load.measured.includes(resource);
  const of = (host) => {
    const value = byName.get(map.names[host]);
    if (value === undefined) return null; // The host is newer than the forecast.
    // A host with dedicated threads alone has no VCPU, and yet a load.
    return hasReadings && (value || bookedOn(host) !== null) ? percent(value, 100) : null;
  };
  const coverage =
    `${number(load.fresh)} of ${counted(load.servers, "running server")} have fresh readings.` +
    (load.fresh < load.servers ? " The use of the others is estimated." : "");
  return {
    name: hasReadings ? title : "readings",
    title,
    of,
    remark: hasReadings
      ? `${MEANINGS[when]} ${coverage}`
      : `No server has fresh readings of ${resource}.`,
  };
}

/** The booked share of each host's fullest class, `before` or `after` a plan. */
export function planned(map, loads, side) {
  const byName = new Map(loads.map((load) => [load.name, load[side]]));
  const classes = Object.keys(map.resources).map((resource) => booked(map, resource));
  return {
    name: `fullest class, ${side}`,
    title: "Fullest class booked",
    of: (host) =>
      byName.get(map.names[host]) ?? Math.max(0, ...classes.map((measure) => measure.of(host))),
    changes: (host) => byName.has(map.names[host]),
  };
}
