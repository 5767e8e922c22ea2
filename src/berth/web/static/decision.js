// One decision, drawn as a funnel from all hosts down to the chosen one, or to none.

import { address } from "./address.js";
import { h } from "./dom.js";
import { amounts, number, when } from "./format.js";
import { badge, code, facts, link, note, prose, row, table } from "./parts.js";
import { described, valuesAskedIn } from "./request.js";

const FILTERS = {
  disabled: "Available",
  traits: "Traits",
  labels: "Labels",
  capacity: "Room",
  group: "Group rules",
  external: "External scheduler",
};
const MOST_CHOICES = 20;

/** `kept` are params that the link to try it again keeps. */
export function drawDecision(decision, me, kept) {
  const { id, name, refusal, project, at, external } = decision;
  const host = (name) => (me.operator ? link(name, "fleet", name) : code(name));
  const unverified = [...new Set(decision.choices.flatMap((choice) => choice.unverified))];
  const [tone, dryRun] = unverified.length ? ["warn", "may fit"] : ["good", "would fit"];
  const fits = { place: "placed", move: "moved", explain: dryRun }[decision.action];
  const verdict = refusal ? badge("bad", id ? "refused" : "would be refused") : badge(tone, fits);
  const origin = id
    ? `Decision ${id} · project ${project} · ${when(at)}`
    : `Tried as project ${project}. Nothing was booked.`;
  return h(
    "section.card.decision",
    h(".title", h(".heading", h("h2", name), verdict), note(origin)),
    id && drawRequest(decision, kept),
    unverified.map((need) => h(".problem.mild", "Not checked: ", prose(need))),
    refusal ? drawRefusal(refusal, host) : drawChoices(decision, host),
    external?.lapses.map(({ message }) => h("p", badge("warn", message))),
  );
}

function drawRequest(decision, kept) {
  if (!decision.request) return note("What was asked was not kept.");
  const values = valuesAskedIn(decision);
  const href = address("why", null, { ...values, ...kept });
  // Tried as a new server, one that moved would meet its own booking and its own place in a group.
  const again = decision.action === "place" && h("a.button", { href }, "Try it again now");
  return h(".asked", facts(described(values)), again);
}

function drawRefusal(refusal, host) {
  const miss = (near) => h("li", host(near.host), ` ${near.message}`);
  return [
    h("p", refusal.message),
    refusal.hosts > 0 && funnel(refusal),
    refusal.nearest.length > 0 && [h("h3", "Nearest misses"), h("ul", refusal.nearest.map(miss))],
  ];
}

function drawChoices({ choices, servers, strategy }, host) {
  const count = Math.max(choices.length, servers.length);
  const shown = choices.slice(0, MOST_CHOICES);
  const details = shown.map((choice, index) => {
    const held = Object.values(choice.allocations).map(amounts).join("; ");
    const scores = choice.scores.map((best) => row(host(best.host), best.score.toFixed(3)));
    return h(
      "details",
      { name: "choice", open: index === 0 },
      h(
        "summary",
        count > 1 ? `Server ${index + 1} on ` : "On ",
        h("strong", choice.host),
        h("span.muted", ` · ${held}`),
      ),
      funnel(choice, host(choice.host)),
      scores.length > 0 &&
        h(".scores", table("Scores", ["Best hosts", `Score by ${strategy}`], scores)),
    );
  });
  const rest =
    count > shown.length &&
    note(`The first ${shown.length} of ${number(count)} servers are shown.`);
  return [details, rest];
}

function funnel({ hosts, reasons }, chosen) {
  /** A slice as wide at the top as the hosts that enter it, and at the bottom as those left. */
  const slice = (kind, title, entering, left, remark) =>
    h(
      `li.${kind}`,
      h("span.stage", title),
      h("span.slice", { "--top": entering / hosts, "--bottom": left / hosts }),
      h("strong.count", number(left)),
      h("span.remark", remark),
    );
  const slices = [slice("all", "All hosts", hosts, hosts)];
  let left = hosts;
  for (const { filter, removed, message } of reasons) {
    const kind = removed === left ? "last" : "filter";
    slices.push(slice(kind, FILTERS[filter] ?? filter, left, left - removed, message));
    left -= removed;
  }
  if (chosen) slices.push(slice("chosen", "Chosen", left, 1, chosen));
  return h("ol.funnel", slices);
}
