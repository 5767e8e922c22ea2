// The Plans page: the form for a new plan, the recent plans, and the autopilot's log.

import { all, call } from "./api.js";
import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { goalForm } from "./goal.js";
import { loadMap } from "./hosts.js";
import {
  badge,
  card,
  code,
  heading,
  hostLink,
  inBatches,
  link,
  note,
  prose,
  row,
  table,
  time,
} from "./parts.js";
import { stateBadge } from "./plan.js";

const LISTED = 10;
const STAGES = new Map([
  ["advised", ["plain", "advised"]],
  ["held", ["warn", "held back"]],
  ["began", ["plain", "began"]],
  ["done", ["good", "done"]],
  ["stopped", ["warn", "stopped"]],
  ["failed", ["bad", "failed"]],
]);

export async function plansPage({ me, params }) {
  const [map, plans, autopilot, log] = await Promise.all([
    loadMap(),
    all("plans"),
    call("autopilot"),
    call("autopilot/actions", { query: { before: params.before, limit: LISTED } }),
  ]);
  return [
    heading("Plans", note("Making a plan changes nothing. It is applied from the command line.")),
    goalForm(params, map, me),
    h(".halves", card("Recent plans", await drawPlans(plans)), drawLog(autopilot, log, params)),
  ];
}

async function drawPlans(plans) {
  if (!plans.length) return note("No plans yet.");
  const draw = (plan) =>
    row(
      link(`Plan ${plan.id}`, "plans", plan.id),
      plan.kind,
      stateBadge(plan.state),
      `${number(plan.done + plan.ahead.length)} of ${number(plan.steps)}`,
      time(plan.created_at),
    );
  const frame = table("Plans", ["Plan", "Kind", "State", "Steps done", "Made"], []);
  return [frame, await inBatches(frame.querySelector("tbody"), plans.toReversed(), LISTED, draw)];
}

function drawLog({ holder, paused }, { actions, next }, { before }) {
  return h(
    "section.card.autopilot",
    h(
      ".heading",
      h("h2", "Autopilot"),
      paused && badge("warn", "paused"),
      note(holder ? `It is the turn of ${holder}.` : "No autopilot is making moves."),
    ),
    paused && h("p", `${paused.user} paused it at `, time(paused.at), `. ${paused.reason}`),
    actions.length
      ? h("ol.log", actions.map(drawAction))
      : note("Nothing is logged. ", code("berth autopilot"), " advises, and changes nothing."),
    h(
      ".title",
      before && link("← Newest", "plans"),
      next && link("Older →", "plans", null, { before: actions.at(-1).number }),
    ),
  );
}

function drawAction({ task, stage, reason, plan, moves, at }) {
  const move = ({ name, source, target }) =>
    h("li", `${name}: `, hostLink(source), " → ", hostLink(target));
  return h(
    "li",
    h(
      ".heading",
      h("strong", task ?? "every task"),
      badge(...STAGES.get(stage)),
      plan && link(`Plan ${plan}`, "plans", plan),
      time(at),
    ),
    h("p", prose(reason)),
    moves.length > 0 &&
      h("details", h("summary", counted(moves.length, "move")), h("ul", moves.map(move))),
  );
}
