// The fleet as the API's map gives it: columns, in which a host is an index.

import { call, once } from "./api.js";
import { byDomain } from "./format.js";

/** In place of a label, for all hosts as one domain. */
export const UNGROUPED = "*";

async function readMap(path) {
  const map = await call(path);
  const down = new Set(map.down);
  const stateOf = (host) =>
    down.has(host) && map.states[host] === "disabled" ? "down and disabled" : map.states[host];
  return { ...map, down, stateOf };
}

export const loadMap = () => once(readMap, "fleet/map");
export const sum = (column, hosts) => hosts.reduce((total, host) => total + column[host], 0);

/** Each host's domain. Under the scope "host", each is its own. */
export function labelColumn(map, key) {
  if (key === "host") return map.names;
  return Object.hasOwn(map.labels, key) ? map.labels[key] : [];
}

/** The label that an address asks for, or else a failure domain. */
export const chosenLabel = (map, params) => params.by ?? map.scopes[0] ?? UNGROUPED;
export const labelOptions = (map) => [...Object.keys(map.labels), [UNGROUPED, "nothing"]];

/** Each value of a label with its hosts, in order. Those with none come last, under null. */
export function domainsOf(map, key, hosts = map.names.keys()) {
  const values = labelColumn(map, key);
  const domains = Map.groupBy(hosts, (host) => values[host] ?? null);
  return [...domains].sort(([a], [b]) => byDomain(a, b));
}
