// The parts that pages have in common.

import { address, go, lastListed, valuesOf } from "./address.js";
import { h } from "./dom.js";
import { number, percent, usage, when } from "./format.js";

const MOMENT_MS = 50;

export const heading = (title, ...notes) => h(".heading", h("h1", title), notes);
export const note = (...content) => h("p.muted", content);
export const code = (text) => h("code", text);
export const link = (text, ...place) => h("a", { href: address(...place) }, text);
export const hostLink = (name) => (name ? link(name, "fleet", name) : "–");
export const time = (at) => h("time", { datetime: at }, when(at));
export const back = (title, page) =>
  h("a.back", { href: lastListed.get(page) ?? address(page) }, `← ${title}`);
export const empty = (title, ...advice) => h(".empty", h("h2", title), h("p", advice));
export const problem = (message) => h(".problem", { role: "alert" }, message);
export const card = (title, ...content) => h("section.card", h("h2", title), content);
export const chip = (content) => h("span.chip", content);
export const field = (label, control) => h("label", h("span", label), control);

/** One of Berth's sentences, in which backticks enclose a command. */
export const prose = (text) =>
  text.split(/`(berth [^`]+)`/).map((piece, n) => (n % 2 ? code(piece) : piece));

/** A list of [label, content]. Those with no content are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, content]) => content);
  const draw = ([label, content]) => [h("dt", label), h("dd", content)];
  return known.length > 0 && h("dl", known.map(draw));
}

/** A place for content that may be slow. The page waits a moment for it, and then goes on. */
export async function later(content, meanwhile) {
  const place = h(".stack", { "aria-busy": true }, note(meanwhile));
  const filled = content
    .catch((error) => problem(error.message))
    .then((found) => {
      place.replaceChildren(...h("", found).childNodes);
      place.ariaBusy = "false";
    });
  await Promise.race([filled, new Promise((done) => setTimeout(done, MOMENT_MS))]);
  return place;
}

export const noHosts = () =>
  empty(
    "No hosts yet",
    "Add them with ",
    code("berth fleet apply fleet.yaml"),
    " or ",
    code("berth agent"),
    ".",
  );

const MARKS = { good: "✓", bad: "✕", warn: "!", plain: "•" };

export function badge(tone, text) {
  return h(`span.badge.${tone}`, h("span", { "aria-hidden": true }, `${MARKS[tone]} `), text);
}

/** The class that gives a percentage of use its colour, on the map and in bars alike. */
export function band(use) {
  if (use > 100) return "over";
  if (use >= 90) return "high";
  return use >= 50 ? "middle" : "low";
}

export const bar = (use, colour = band(use)) =>
  h(`span.bar.${colour}`, { "--fill": `${Math.min(use, 100)}%` });

export function meter(name, { used, capacity, allocation_ratio = 1 }) {
  const ratio = allocation_ratio !== 1 && ` · ratio ${allocation_ratio}`;
  const over = used > capacity && [" ", badge("bad", "over")];
  return h(
    ".meter",
    h("span", name),
    bar(percent(used, capacity)),
    h("span.muted", usage(name, used, capacity), ratio, over),
  );
}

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

export const suggestions = (id, values) =>
  h(
    "datalist",
    { id },
    values.map((value) => h("option", { value })),
  );

/** Controls that take effect as soon as they change. */
export function filters(page, ...fields) {
  // Typing makes no entries in the history, or Back would undo it a letter at a time.
  const oninput = ({ currentTarget, target }) =>
    go(address(page, null, valuesOf(currentTarget)), { replace: target.type === "text" });
  return h("form.controls", { oninput, onsubmit: (event) => event.preventDefault() }, fields);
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

// How many items each list was left showing, so that it is as long when it is drawn again.
const lengths = new Map();

/**
 * Draw the first `size` items into `list`, and return a button that adds as many again.
 * `name` tells apart the lists of one page.
 */
export async function inBatches(list, items, size, draw, name = "") {
  const key = `${location.hash} ${name}`;
  let shown = 0;
  const more = h("button.plain", { type: "button" });
  async function extend() {
    if (shown) lengths.set(key, shown + size);
    const batch = items.slice(shown, lengths.get(key) ?? size);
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
