// The form that asks for a plan, and the links that fill it in.

import { address, go, rewrite, valuesOf } from "./address.js";
import { call, orError } from "./api.js";
import { h } from "./dom.js";
import { field, input, note, problem, select } from "./parts.js";
import { numberOrText, readNames, writeNames } from "./syntax.js";

const KINDS = new Map([
  ["drain", { text: "Drain", boxes: ["scope", "names"] }],
  ["evacuate", { text: "Evacuate", boxes: ["scope", "names"] }],
  ["rolling", { text: "Drain in waves", boxes: ["scope", "names"] }],
  ["rebalance", { text: "Rebalance", boxes: ["aim", "max_moves"] }],
  ["repair", { text: "Repair groups", boxes: ["groups", "soft"] }],
]);
const AIMS = new Map([
  ["even", { text: "Even out bookings", goal: {} }],
  ["measured", { text: "Even out measured load", goal: { by: "measured" } }],
  ["pack", { text: "Free hosts", goal: { aim: "pack" } }],
]);
const RULES = [
  ["", "hard"],
  ["1", "hard and soft"],
];
const optionsOf = (choices) => [...choices].map(([value, { text }]) => [value, text]);

/** A link to the form. Following it makes no plan. */
export const planLink = (text, values) =>
  h("a.button", { href: address("plans", null, values) }, text);

/** The plans that can be made for a host, or for a domain under another scope. */
export function planLinks(scope, name, isDown) {
  const values = { scope, names: writeNames([name]) };
  return h(
    ".actions",
    isDown
      ? planLink("Plan an evacuation", { kind: "evacuate", ...values })
      : planLink("Plan a drain", { kind: "drain", ...values }),
    planLink("Plan a rebalance", { kind: "rebalance" }),
  );
}

export function goalForm(values, map, me) {
  const kind = KINDS.has(values.kind) ? values.kind : "drain";
  const names = { required: kind !== "rolling" };
  const hint = names.required ? "Hosts or racks, with commas between" : "all";
  const boxes = {
    scope: field("Scope", select("scope", ["host", ...Object.keys(map.labels)], values.scope)),
    names: field("Names", input("names", values.names, hint, names)),
    aim: field("Aim", select("aim", optionsOf(AIMS), values.aim)),
    max_moves: field(
      "Most moves",
      input("max_moves", values.max_moves, "100", { type: "number", min: 1 }),
    ),
    groups: field("Groups", input("groups", values.groups, "all")),
    soft: field("Rules", select("soft", RULES, values.soft)),
  };
  const outcome = h("");
  const button = h("button", { disabled: !me.admin }, "Make the plan");
  function oninput({ currentTarget, target }) {
    const wanted = address("plans", null, valuesOf(currentTarget));
    if (target.name === "kind") go(wanted, { replace: true });
    else rewrite(wanted);
  }
  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    const made = await makePlan(valuesOf(event.target)).catch(orError);
    button.disabled = false;
    if (made.error) outcome.replaceChildren(problem(made.error.message));
    else if (button.isConnected) go(address("plans", made.id));
  }
  return h(
    "form.card",
    { oninput, onsubmit },
    h(
      ".controls",
      field("Kind", select("kind", optionsOf(KINDS), kind)),
      KINDS.get(kind).boxes.map((name) => boxes[name]),
      field("Hosts to avoid", input("avoid", values.avoid, "none")),
      button,
    ),
    me.admin ? outcome : note("Making a plan takes a token with the role admin."),
  );
}

async function makePlan({ kind, scope, names, aim, max_moves, groups, soft, avoid }) {
  // A box that this kind lacks is undefined, and so is left out.
  const listed = (text) => (text ? readNames(text) : undefined);
  const body = {
    kind,
    scope,
    names: listed(names),
    groups: listed(groups),
    avoid: listed(avoid),
    max_moves: max_moves ? numberOrText(max_moves) : undefined,
    soft: soft ? true : undefined,
    ...AIMS.get(aim)?.goal,
  };
  return call("plans", { body });
}
