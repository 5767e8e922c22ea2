// One plan: what it achieves, the fleet before and after, its moves, and how far it has got.

import { redraw } from "./address.js";
import { call, one, repeat } from "./api.js";
import { h } from "./dom.js";
import { capitalised, counted, number, percent } from "./format.js";
import { chosenLabel, labelColumn, loadMap } from "./hosts.js";
import { drawMap, legend } from "./map.js";
import { planned } from "./measures.js";
import {
  back,
  badge,
  bar,
  card,
  code,
  facts,
  heading,
  hostLink,
  inBatches,
  link,
  note,
  problem,
  prose,
  row,
  table,
  time,
} from "./parts.js";

const POLL_SECONDS = 1;
const MOVES_AT_A_TIME = 50;
const REASONS_AT_A_TIME = 5;
const TONES = { done: "good", stale: "warn", failed: "bad" };
const ENDINGS = {
  optimal: "The result is optimal",
  settled: "The search found nothing better",
  time_limit: "The search reached its time limit",
  interrupted: "The search was interrupted",
};

export const stateBadge = (state) => badge(TONES[state] ?? "plain", state);

export async function planPage({ name, signal }) {
  const [view, map] = await Promise.all([one("plans", name), loadMap()]);
  if (view.state !== "done") watch(view, signal);
  const { plan } = view;
  return [
    back("Plans", "plans"),
    heading(`Plan ${view.id}: ${view.kind}`, stateBadge(view.state), time(view.created_at)),
    drawStatus(view),
    plan && [
      plan.figures.length > 0 && h(".totals", plan.figures.map(drawFigure)),
      plan.warnings.map((warning) => h(".problem.mild", prose(warning))),
      await drawReasons("Not checked", plan.unverified),
      await drawReasons("Not dealt with", plan.left),
      plan.loads.length > 0 && beforeAndAfter(plan.loads, map, view.goal.scope),
      plan.steps.length > 0 && (await drawMoves(view)),
    ],
  ];
}

/** Draw the page again when the plan gets further. Its summary is far smaller than the plan. */
function watch(view, signal) {
  const progress = (plan) =>
    JSON.stringify(["id", "state", "message", "done", "ahead", "awaited"].map((key) => plan[key]));
  repeat(POLL_SECONDS, signal, async () => {
    const { plans } = await call("plans", { query: { after: Number(view.id) - 1, limit: 1 } });
    if (!signal.aborted && progress(plans[0] ?? {}) !== progress(view)) redraw();
  });
}

function drawStatus({ id, kind, state, message, goal, plan, steps, done, ahead }) {
  const finished = done + ahead.length;
  const asked = Object.entries(goal)
    .filter(([key]) => key !== "kind" && key !== "requests")
    .map(([key, value]) => [
      capitalised(key.replaceAll("_", " ")),
      key === "time_limit" ? `${value} s` : [value].flat().join(", "),
    ]);
  const mover = kind === "batch" ? "" : " --command COMMAND";
  const maintainer = kind === "rolling" ? " --host-command COMMAND" : "";
  const draw = state === "failed" || state === "stale" ? problem : (text) => h("p", text);
  return h(
    "section.card.status",
    facts(asked),
    state === "planning" && h("p", "Searching…"),
    message && draw(prose(message)),
    plan && note(`${ENDINGS[plan.ended]} (${number(plan.seconds)} s).`),
    plan?.disables.length > 0 &&
      note(`Applying it disables ${counted(plan.disables.length, "host")}.`),
    plan && !steps && h("p", "It has no moves."),
    steps > 0 &&
      (state === "ready"
        ? h(
            "p",
            "Nothing has changed yet. An admin can carry it out with ",
            code(`berth plan apply ${id}${mover}${maintainer}`),
            mover && [", or through Nova with ", code("--openstack")],
            ".",
          )
        : [
            h("p", `${number(finished)} of ${counted(steps, "step")} done.`),
            bar(percent(finished, steps), "middle"),
          ]),
  );
}

async function drawReasons(title, items) {
  if (!items.length) return null;
  const list = h("ul.findings");
  const draw = ({ name, reason }) => h("li", h("strong", name), h("p", prose(reason)));
  return h(
    "section.card.section.is-unknown",
    h(".heading", h("h2", title), badge("warn", number(items.length))),
    list,
    await inBatches(list, items, REASONS_AT_A_TIME, draw, title),
  );
}

const drawFigure = ({ name, before, after, bound }) =>
  h(
    ".card.total",
    h("span", capitalised(name)),
    h("strong.big", `${number(before)} → ${number(after)}`),
    bound > 0 && note(`No plan gets below ${number(bound)}.`),
  );

/** Two maps of the domains in which a host's load changes. */
function beforeAndAfter(loads, map, scope) {
  const by = chosenLabel(map, scope === "host" ? {} : { by: scope });
  const domains = labelColumn(map, by);
  const [before, after] = ["before", "after"].map((side) => planned(map, loads, side));
  const hosts = [...map.names.keys()];
  const touched = new Set(hosts.filter(before.changes).map((host) => domains[host]));
  const shown = hosts.filter((host) => touched.has(domains[host]));
  const side = (title, measure) => h(".stack", h("h2", title), drawMap(map, shown, by, measure));
  return [
    h(".halves.sides", side("Before", before), side("After", after)),
    legend(before),
    note(
      `The load of ${counted(loads.length, "host")} changes. `,
      "The grey ones beside them are drawn as they are now.",
    ),
  ];
}

async function drawMoves({ plan, done, ahead, awaited }) {
  const [finishedEarly, waiting] = [new Set(ahead), new Set(awaited)];
  const hasWaves = plan.steps.some(({ wave }) => wave !== null);
  const lines = plan.steps.flatMap((step, index) => {
    const isDone = index < done || finishedEarly.has(index + 1);
    return (step.emptied ? [null] : step.moves).map((move) => {
      // A server may move twice. Only its first unfinished move can be under way.
      const isUnderWay = !isDone && waiting.delete(move?.server ?? step.emptied);
      return { step, position: index + 1, move, isDone, isUnderWay };
    });
  });
  const draw = ({ step, position, move, isDone, isUnderWay }) =>
    row(
      number(position),
      ...(hasWaves ? [step.wave] : []),
      move ? (move.server ? link(move.name, "servers", move.server) : move.name) : "–",
      hostLink(move ? move.source : step.emptied),
      hostLink(move?.target),
      [
        move ? (move.source ? move.how : "new") : "maintenance",
        step.group && `, together with group ${step.group}`,
      ],
      isDone ? badge("good", "done") : isUnderWay ? badge("plain", "under way") : "–",
    );
  const headings = ["Step", ...(hasWaves ? ["Wave"] : []), "Server", "From", "To", "How", "State"];
  const frame = table("Moves", headings, []);
  frame.classList.add("with-state");
  const more = await inBatches(frame.querySelector("tbody"), lines, MOVES_AT_A_TIME, draw);
  return card(counted(lines.filter(({ move }) => move).length, "move"), frame, more);
}
