// A host's NUMA nodes: each core with its threads, who holds them, and the memory that is left.

import { address } from "./address.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { card, chip, facts, note } from "./parts.js";

export function numaCard(nodes, servers) {
  const holders = new Map(
    servers.flatMap((server) => server.numa.flatMap(({ cpus }) => cpus.map((n) => [n, server]))),
  );
  const key = (kind, text) => h("span", h(`span.thread.${kind}`), text);
  return card(
    "NUMA nodes",
    h(
      ".nodes",
      nodes.map((node) => drawNode(node, holders)),
    ),
    h(".legend", key("free", "free"), key("held", "held by one server"), key("shared", "shared")),
  );
}

function drawNode({ layout, free_cpus, free_small_pages_mb, free_huge_pages }, holders) {
  const { node, socket, dedicated = [], shared = [], devices = [] } = layout;
  const free = new Set(free_cpus);
  function thread(id) {
    const server = holders.get(id);
    const kind = free.has(id) ? "free" : "held";
    const title = `Thread ${id}: ${server?.name ?? kind}`;
    return server
      ? h("a.thread.held", { href: address("servers", server.id), title, "aria-label": title }, id)
      : h(`span.thread.${kind}`, { title }, id);
  }
  const hugePages = Object.entries(layout.huge_pages ?? {}).map(([size, count]) => [
    `Free ${size} pages`,
    `${number(free_huge_pages[size] ?? 0)} of ${number(count)}`,
  ]);
  return h(
    ".node",
    h(".heading", h("h3", `Node ${node}`), socket != null && note(`socket ${socket}`)),
    h(
      ".chips",
      dedicated.map((core) => h(".core", core.map(thread))),
    ),
    h(
      ".chips",
      shared.map((id) => h("span.thread.shared", { title: `Thread ${id}: shared` }, id)),
    ),
    facts([
      ["Free in small pages", `${number(free_small_pages_mb / 1024)} GiB`],
      ...hugePages,
      ["Devices", devices.length > 0 && h(".chips", devices.map(chip))],
    ]),
  );
}
