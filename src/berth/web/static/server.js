// One server: where it is, what it holds, and what it uses.

import { one } from "./api.js";
import { h } from "./dom.js";
import { amounts, naturally, number } from "./format.js";
import { loadCard } from "./load.js";
import { badge, code, facts, heading, hostLink, link, time } from "./parts.js";

export async function serverPage({ me, name }) {
  const server = await one("servers", name);
  const { group, group_id, groups } = server;
  const otherGroup = (find) => [", ", link(find, "groups", null, { find })];
  const cell = ({ node, cpus, memory_mb, guessed }) =>
    h(
      "",
      `Node ${node}: ${number(memory_mb)} MiB`,
      cpus.length > 0 && `, threads ${cpus}`,
      guessed && " (a guess)",
    );
  return [
    heading(server.name, lostTraits(server)),
    h(
      "section.card",
      facts([
        ["Host", server.host && (me.operator ? hostLink(server.host) : code(server.host))],
        ["Project", server.project],
        ["Flavor", server.flavor],
        ["Groups", group_id && [link(group, "groups", group_id), groups.slice(1).map(otherGroup)]],
        ["Partition", server.partition],
        ["Power", server.power],
        ["Holds", holdings(server)],
        ["NUMA", server.numa.length > 0 && server.numa.map(cell)],
        ["Created", time(server.created_at)],
        ["Id", code(server.id)],
      ]),
    ),
    me.operator && (await loadCard("servers", server.id)),
  ];
}

export const lostTraits = (server) =>
  server.lost_traits.map((trait) => [" ", badge("bad", `lost ${trait}`)]);

export const holdings = ({ allocations, host }) =>
  Object.keys(allocations)
    .sort(naturally)
    .map((provider) => h("", provider !== host && `${provider}: `, amounts(allocations[provider])));
