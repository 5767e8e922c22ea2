// Groups, with their members drawn on their domains. Breaches come first.

import { all, one } from "./api.js";
import { address, badge, counted, empty, h, heading, naturally, number, problem } from "./dom.js";

const GROUPS_AT_A_TIME = 12;
const MOST_IN_A_LIST = 24;

export async function groupsPage({ me, name }) {
  if (name) {
    const group = await one("groups", name);
    return [h("a.back", { href: address("groups") }, "← Groups"), card(group, me, "h1", Infinity)];
  }
  const groups = await all("groups");
  if (!groups.length) {
    const command = h("code", "berth group create db --rule anti-affinity:affinity_zone");
    return [heading("Groups"), empty("No groups yet", "Keep replicas in different racks with ", command, ".")];
  }
  groups.sort((a, b) => b.in_breach - a.in_breach || naturally(a.name, b.name));
  const breaches = groups.filter((group) => group.in_breach).length;
  const note = `${counted(groups.length, "group")} · ${breaches ? number(breaches) : "none"} in breach`;

  const list = h("");
  const more = h("button", { onclick: () => extend().catch(fail) }, "Show more");
  const fail = (error) => list.append(problem(error.message));
  async function extend() {
    const batch = groups.splice(0, GROUPS_AT_A_TIME);
    more.hidden = !groups.length;
    const whole = await Promise.all(batch.map((group) => one("groups", group.id)));
    list.append(...whole.map((group) => card(group, me, "h2", MOST_IN_A_LIST)));
  }
  await extend();
  return [heading("Groups", note), list, more];
}

function card(group, me, title, most) {
  const about = counted(group.members, "member") + (me.operator ? ` · project ${group.project}` : "");
  return h(`section.card.group${group.in_breach ? ".breach" : ""}`,
    h(".heading",
      h(title, h("a", { href: address("groups", group.id) }, group.name)),
      h("p.muted", about)),
    group.rules.map((rule) => drawRule(rule, me, most)),
    group.in_breach && me.operator &&
      h("p.muted", "To find the fewest moves that mend it, run ", h("code", "berth plan repair"), "."));
}

function drawRule(rule, me, most) {
  const hard = !rule.policy.startsWith("soft-");
  const unmet = hard ? badge("bad", "in breach") : badge("warn", "not met in full");
  const limit = rule.max > 1 ? `, at most ${rule.max} in each` : "";
  const domains = rule.domains.toSorted(
    (a, b) => b.in_breach - a.in_breach || naturally(a.name ?? "", b.name ?? ""));
  return h(".rule",
    h("h3", `${rule.policy} over ${rule.scope}${limit} `, rule.holds ? badge("good", "holds") : unmet),
    domains.length
      ? h(".seats", some(domains, most, (domain) => drawDomain(domain, rule, hard, me, most)))
      : h("p.muted", "No member is placed yet."));
}

function drawDomain(domain, rule, hard, me, most) {
  const broken = hard && domain.in_breach;
  const name = domain.name ?? `No ${rule.scope}`;
  const linked = me.operator && rule.scope === "host";
  const member = ({ name, partition }) =>
    h("span.chip.member", partition === null ? name : `${name} (partition ${partition})`);
  return h(`.seat${broken ? ".breach" : ""}`,
    h("strong", broken && "✕ ", linked ? h("a", { href: address("fleet", name) }, name) : name),
    h(".chips", some(domain.members.toSorted((a, b) => naturally(a.name, b.name)), most, member)));
}

function some(items, most, draw) {
  const rest = items.length > most && h("span.muted", `and ${number(items.length - most)} more`);
  return [...items.slice(0, most).map(draw), rest];
}
