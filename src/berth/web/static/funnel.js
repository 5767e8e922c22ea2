// One decision, drawn from all hosts down to the chosen one, or to none.

import { address, amounts, badge, bar, counted, h, number, table } from "./dom.js";

const FILTERS = {
  disabled: "Available",
  traits: "Traits",
  labels: "Labels",
  capacity: "Room",
  group: "Group rules",
  external: "External scheduler",
};
const MOST_CHOICES = 10;

export function drawDecision(decision, me) {
  const host = (name) => (me.operator ? h("a", { href: address("fleet", name) }, name) : h("code", name));
  const lapses = decision.external?.lapses.map(({ message }) => h("p", badge("warn", message)));
  const drawn = decision.refusal ? drawRefusal(decision, host) : drawChoices(decision, host);
  return h("section.card.decision", drawn, lapses);
}

function drawRefusal({ name, refusal }, host) {
  return [
    h(".heading", h("h2", name), badge("bad", "no host")),
    h("p", refusal.message),
    funnel(refusal),
    refusal.nearest.length > 0 && [
      h("h3", "Nearest misses"),
      h("ul", refusal.nearest.map((miss) => h("li", host(miss.host), ` ${miss.message}`))),
    ],
  ];
}

function drawChoices({ name, choices, strategy, id }, host) {
  const details = choices.slice(0, MOST_CHOICES).map((choice, index) => {
    const held = Object.values(choice.allocations).map(amounts).join("; ");
    const scores = choice.scores.map((score) => [host(score.host), score.score.toFixed(3)]);
    return h("details", { open: index === 0 },
      h("summary", choices.length > 1 && `Server ${index + 1}: `, h("strong", choice.host), h("span.muted", ` · ${held}`)),
      funnel(choice, step("Chosen", 1, 0, choice.hosts, ["The best by ", h("code", strategy), " is ", host(choice.host)])),
      h(".scores", table(["Best hosts", ">Score"], scores)));
  });
  return [
    h(".heading", h("h2", name), badge("good", id ? "placed" : "would fit")),
    details,
    choices.length > MOST_CHOICES && h("p.muted", `The first ${MOST_CHOICES} servers are shown.`),
  ];
}

function funnel({ hosts, reasons }, last) {
  let left = hosts;
  const steps = reasons.map(({ filter, removed, message }) =>
    step(FILTERS[filter] ?? filter, (left -= removed), removed, hosts, message));
  return h("ol.funnel", step("All hosts", hosts, 0, hosts, counted(hosts, "host")), steps, last);
}

function step(title, left, removed, hosts, note) {
  return h("li",
    h("span", title),
    bar(["kept", left / hosts || 0], ["removed", removed / hosts || 0]),
    h("strong.right", number(left)),
    h("span.muted", note));
}
