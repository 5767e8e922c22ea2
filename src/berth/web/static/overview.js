// The Overview page: how fresh the picture is, and the findings of `berth report`, worst first.

import { call, once, rarely } from "./api.js";
import { h } from "./dom.js";
import { totals, troubles } from "./fleet.js";
import { counted } from "./format.js";
import { loadMap } from "./hosts.js";
import {
  badge,
  code,
  heading,
  inBatches,
  later,
  link,
  noHosts,
  note,
  prose,
  time,
} from "./parts.js";

// For trying the loss of each host and rack. What is not reached is reported as not known.
const QUICK_SECONDS = 5;
const THOROUGH_SECONDS = 120;
const FINDINGS_AT_A_TIME = 5;
const VERDICTS = new Map([
  ["problem", ["bad", "problem"]],
  ["unknown", ["warn", "not known"]],
  ["ok", ["good", "fine"]],
]);

export async function overviewPage({ params }) {
  const [map, { sources }] = await Promise.all([loadMap(), once(call, "sources")]);
  if (!map.names.length) return [heading("Overview"), freshness(sources), noHosts()];
  const hosts = [...map.names.keys()];
  const seconds = params.thorough ? THOROUGH_SECONDS : QUICK_SECONDS;
  const report = rarely("report", { query: { time_limit: seconds }, seconds: seconds + 300 });
  return [
    heading("Overview", note(counted(hosts.length, "host")), troubles(map, hosts, {})),
    freshness(sources),
    totals(map, hosts),
    await later(
      report.then((found) => drawReport(found, map, params.thorough)),
      "Examining the fleet…",
    ),
  ];
}

function freshness(sources) {
  if (!sources.length) return note("Berth follows no cloud, so this is what its own records say.");
  return sources.map(({ stale, message }) =>
    stale
      ? h(".problem", badge("bad", "stale"), " ", prose(message), " Advice may be wrong.")
      : h("p", badge("good", "fresh"), " ", message),
  );
}

async function drawReport({ sections, made_at, servers, scope }, map, thorough) {
  const order = [...VERDICTS.keys()];
  const sorted = sections.toSorted((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict));
  const hosts = new Set(map.names);
  const cutShort = !thorough && sections.some(({ summary }) => summary.includes("--time-limit"));
  return [
    h(
      ".title",
      h("h2", "Findings"),
      note(
        `From ${counted(servers, "server")}, as of `,
        time(made_at),
        cutShort && [". ", link("Check for two minutes", "overview", null, { thorough: 1 })],
      ),
    ),
    await Promise.all(sorted.map((section) => drawSection(section, hosts, scope))),
  ];
}

async function drawSection({ name, title, verdict, summary, findings }, hosts, scope) {
  const draw = ({ subject, problem, command }) =>
    h(
      "li",
      h("strong", subjectLink(name, subject, hosts, scope)),
      h("", h("p", problem), command && code(command)),
    );
  const list = h("ul.findings");
  const more = await inBatches(list, findings, FINDINGS_AT_A_TIME, draw, name);
  return h(
    `section.card.section.is-${verdict}`,
    h(".heading", h("h3", title), badge(...VERDICTS.get(verdict)), note(prose(summary))),
    findings.length > 0 && [list, more],
  );
}

function subjectLink(section, subject, hosts, scope) {
  if (section === "groups") {
    return link(subject, "groups", null, { find: subject.replace(/ \(project .*\)$/, "") });
  }
  if (section === "racks") return link(subject, "fleet", null, { by: scope, find: subject });
  return hosts.has(subject) ? link(subject, "fleet", subject) : subject;
}
