// The parts that pages have in common.

import { address, follow } from "./address.js";
import { h } from "./dom.js";
import { number } from "./format.js";

export const heading = (title, ...notes) => h(".heading", h("h1", title), notes);
export const note = (...content) => h("p.muted", content);
export const code = (text) => h("code", text);
export const link = (text, ...place) => h("a", { href: address(...place) }, text);
export const back = (title, page) => h("a.back", { href: address(page) }, `← ${title}`);
export const empty = (title, ...advice) => h(".empty", h("h2", title), h("p", advice));
export const problem = (message) => h(".problem", { role: "alert" }, message);
export const card = (title, ...content) => h("section.card", h("h2", title), content);
export const chip = (content) => h("span.chip", content);
export const field = (label, control) => h("label", h("span", label), control);

export const noHosts = () =>
  empty(
    "No hosts yet",
    "Add them with ",
    code("berth fleet apply fleet.yaml"),
    " or ",
    code("berth agent"),
    ".",
  );

const MARKS = { good: "✓", bad: "✕", warn: "!" };

export function badge(tone, text) {
  return h(`span.badge.${tone}`, h("span", { "aria-hidden": true }, `${MARKS[tone]} `), text);
}

/** The class that gives a percentage of use its colour, on the map and in bars alike. */
export function band(use) {
  if (use > 100) return "over";
  if (use >= 90) return "high";
  return use >= 50 ? "middle" : "low";
}

export const bar = (use) => h(`span.bar.${band(use)}`, { "--fill": `${Math.min(use, 100)}%` });

/** `options` are texts, or [value, text]. One that an address names is shown even if unknown. */
export function select(name, options, chosen = "") {
  const texts = new Map(options.map((one) => (Array.isArray(one) ? one : [one, one])));
  if (chosen && !texts.has(chosen)) texts.set(chosen, chosen);
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", { name }, [...texts].map(option));
}

export function input(name, value, placeholder, more = {}) {
  return h("input", {
    name,
    value,
    placeholder,
    autocomplete: "off",
    spellcheck: "false",
    ...more,
  });
}

/** Controls that take effect as soon as they change. */
export function filters(page, ...fields) {
  const onchange = (event) => follow(event.currentTarget, page);
  return h("form.controls", { onchange, onsubmit: (event) => event.preventDefault() }, fields);
}

/** A test of whether any of some names holds the text that the user looks for. */
export function finder(text = "") {
  const wanted = text.trim().toLowerCase();
  return (...names) => !wanted || names.some((name) => name?.toLowerCase().includes(wanted));
}

/** `rows` are `tr` elements. A table that is too wide scrolls, by keyboard too. */
export function table(label, headings, rows) {
  const head = headings.map((text) => h("th", { scope: "col" }, text));
  // On a phone a `.records` table has no head, and each cell names its own column.
  for (const { cells } of rows) {
    headings.forEach((text, column) => (cells[column].dataset.heading = text));
  }
  const whole = h("table", h("thead", h("tr", head)), h("tbody", rows));
  return h(".scroll", { tabindex: 0, role: "group", "aria-label": label }, whole);
}

export function row(first, ...rest) {
  return h(
    "tr",
    h("th", { scope: "row" }, first),
    rest.map((cell) => h("td", cell)),
  );
}

/** Draw the first `size` items into `list`, and return a button that adds as many again. */
export async function inBatches(list, items, size, draw) {
  let shown = 0;
  const more = h("button.plain", { type: "button" });
  async function extend() {
    const batch = items.slice(shown, shown + size);
    list.append(...(await Promise.all(batch.map(draw))));
    shown += batch.length;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    more.hidden = shown === items.length;
  }
  let pending = extend();
  const fail = (error) => more.before(problem(error.message));
  more.addEventListener("click", () => (pending = pending.then(extend).catch(fail)));
  await pending;
  return more;
}
