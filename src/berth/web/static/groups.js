// Groups, with their members drawn on their domains. Breaches come first.

import { all, call, once, one } from "./api.js";
import { h } from "./dom.js";
import { byDomain, counted, domainName, naturally, number } from "./format.js";
import { planLink } from "./goal.js";
import {
  back,
  badge,
  code,
  empty,
  field,
  filters,
  finder,
  heading,
  hostLink,
  inBatches,
  input,
  link,
  note,
} from "./parts.js";

const GROUPS_AT_A_TIME = 12;
const MOST_IN_A_LIST = 24;

export async function groupPage({ me, name }) {
  const group = await one("groups", name);
  const servers = await all("servers", { group: group.id });
  return [
    back("Groups", "groups"),
    heading(group.name, about(group, me)),
    drawGroup(withHosts(group, servers), me),
  ];
}

const withHosts = (group, servers) => ({
  ...group,
  hosts: new Map(servers.map(({ id, host }) => [id, host])),
});

/** A group with the hosts of its first page of members, which is more than a list shows. */
async function readGroup(id) {
  const [group, { servers }] = await Promise.all([
    one("groups", id),
    call("servers", { query: { group: id } }),
  ]);
  return withHosts(group, servers);
}

export async function groupsPage({ me, params }) {
  const groups = await once(all, "groups");
  if (!groups.length) {
    const command = code("berth group create db --rule anti-affinity:affinity_zone");
    return [
      heading("Groups"),
      empty("No groups yet", "Keep replicas in different racks with ", command, "."),
    ];
  }
  const holds = finder(params.find);
  const found = groups.filter((group) => holds(group.name, group.project)).sort(byUrgency);
  const list = h(".groups");
  const more = await inBatches(list, found, GROUPS_AT_A_TIME, (group) => entry(group, me));
  const breaches = groups.filter((group) => group.in_breach).length;
  const verdict = breaches
    ? badge("bad", `${number(breaches)} in breach`)
    : badge("good", "no breach");
  return [
    h(
      ".toolbar",
      heading("Groups", note(counted(groups.length, "group")), verdict),
      filters("groups", field("Find", input("find", params.find, "A group or project"))),
    ),
    found.length
      ? [list, more]
      : empty("No group matches", link("Show every group", "groups"), "."),
  ];
}

const byUrgency = (a, b) =>
  b.in_breach - a.in_breach || !a.members - !b.members || naturally(a.name, b.name);

const about = (group, me) =>
  note(counted(group.members, "member"), me.operator && ` · project ${group.project}`);

async function entry({ id }, me) {
  const group = await once(readGroup, id).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!group) return ""; // It was deleted after the list was read.
  const title = h(".heading", h("h2", link(group.name, "groups", id)), about(group, me));
  return drawGroup(group, me, title, MOST_IN_A_LIST);
}

function drawGroup(group, me, title = null, most = Infinity) {
  const advice = me.operator
    ? [
        note("An admin can find the fewest moves that mend it, with ", code("berth plan repair")),
        planLink("Plan a repair", { kind: "repair", groups: group.id }),
      ]
    : note("Mending it takes an admin. Ask one to run ", code(`berth plan repair ${group.id}`));
  return h(
    `section.card.group${group.in_breach ? ".breach" : ""}`,
    title,
    group.rules.map((rule) => drawRule(rule, group.hosts, me, most)),
    group.in_breach && h(".toolbar", advice),
  );
}

const isHard = (rule) => !rule.policy.startsWith("soft-");

function meaning({ policy, scope, max, partitioned, domains }) {
  const members = domains.flatMap((domain) => domain.members);
  const pooled = partitioned && members.some(({ partition }) => partition !== null);
  return {
    affinity: `All in one ${scope}`,
    "anti-affinity": `At most ${pooled ? counted(max, "partition") : max} in each ${scope}`,
    "soft-affinity": `Preferably in one ${scope}`,
    "soft-anti-affinity": `Preferably spread by ${scope}`,
  }[policy];
}

function drawRule(rule, hosts, me, most) {
  const member = ({ id, name, partition }) => {
    const host = rule.scope !== "host" && hosts.get(id);
    return h(
      "span.chip.member",
      hosts.has(id) ? link(name, "servers", id) : name,
      partition !== null && ` (partition ${partition})`,
      host && h("span.muted", " on ", me.operator ? hostLink(host) : host),
    );
  };
  const broken = (domain) => isHard(rule) && domain.in_breach;
  const domains = rule.domains.toSorted(
    (a, b) => broken(b) - broken(a) || byDomain(a.name, b.name),
  );
  const seat = (domain) =>
    h(
      `.seat${broken(domain) ? ".breach" : ""}`,
      h("strong", broken(domain) && "✕ ", domainTitle(domain.name, rule.scope, me)),
      h(
        ".chips",
        some(
          domain.members.toSorted((a, b) => naturally(a.name, b.name)),
          most,
          member,
        ),
      ),
    );
  const unmet = isHard(rule) ? badge("bad", "in breach") : badge("warn", "not met");
  const verdict = rule.holds ? badge("good", "holds") : unmet;
  return h(
    ".rule",
    h(".heading", h("h3", meaning(rule)), note(rule.policy), verdict),
    domains.length ? h(".seats", some(domains, most, seat)) : note("No member is placed yet."),
  );
}

function domainTitle(name, scope, me) {
  if (!me.operator || name === null) return domainName(name, scope);
  return scope === "host" ? hostLink(name) : link(name, "fleet", null, { by: scope, find: name });
}

function some(items, most, draw) {
  const rest = items.length > most && h("span.muted", `and ${number(items.length - most)} more`);
  return [items.slice(0, most).map(draw), rest];
}
