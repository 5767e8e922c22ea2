// Building pages. Strings only ever become text nodes or attribute values, never markup.

/** h("a.big", {href}, "text", node, [more]); null and false are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  if (content[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(content.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value !== false && value != null) element.setAttribute(name, value);
    }
  }
  for (const child of content.flat(3)) if (child != null && child !== false) element.append(child);
  return element;
}

export function address(page, name, params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#/${page}${name ? `/${encodeURIComponent(name)}` : ""}${query ? `?${query}` : ""}`;
}

export const number = new Intl.NumberFormat("en").format;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (used, capacity) => (capacity ? Math.round((100 * used) / capacity) : 0);
export const naturally = new Intl.Collator("en", { numeric: true }).compare;
export const when = (time) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
export const amounts = (resources) =>
  Object.entries(resources).map(([name, amount]) => `${name} ${number(amount)}`).join(", ");

export const heading = (title, note) => h(".heading", h("h1", title), note && h("p.muted", note));
export const empty = (title, ...advice) => h(".empty", h("h2", title), h("p", advice));
export const problem = (message) => h(".problem", { role: "alert" }, message);
export const chips = (texts) => h(".chips", texts.map((text) => h("span.chip", text)));
export const field = (label, control) => h("label", h("span", label), control);

const MARKS = { good: "✓", bad: "✕", warn: "!" };
export const badge = (tone, text) =>
  h(`span.badge.${tone}`, h("span", { "aria-hidden": true }, `${MARKS[tone]} `), text);

/** A bar; `parts` are [class, share of the whole from 0 to 1]. */
export function bar(...parts) {
  const filled = parts.map(([kind, share]) => {
    const part = h(`span.${kind}`);
    part.style.width = `${Math.min(share, 1) * 100}%`;
    return part;
  });
  return h("span.bar", { "aria-hidden": true }, filled);
}

/** `options` are texts, or [value, text]. */
export function select(name, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const items = pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { name }, items);
}

/** Controls whose values live in the page's address, so that the view can be shared. */
export function filters(page, ...fields) {
  const go = ({ currentTarget }) => {
    location.hash = address(page, null, Object.fromEntries(new FormData(currentTarget)));
  };
  return h("form.controls", { onchange: go, onsubmit: (event) => event.preventDefault() }, fields);
}

/** A heading that starts with ">" is for numbers. */
export function table(headings, rows) {
  const align = (index) => (headings[index].startsWith?.(">") ? ".right" : "");
  const head = headings.map((text, index) =>
    h(`th${align(index)}`, { scope: "col" }, align(index) ? text.slice(1) : text));
  const body = rows.map((row) => h("tr", row.map((cell, index) => h(`td${align(index)}`, cell))));
  return h(".scroll", { tabindex: 0 }, h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/** The indexes of the hosts that have each value of a label, in order; those with none last. */
export function domainsOf(map, key) {
  const values = Object.hasOwn(map.labels, key) ? map.labels[key] : [];
  const domains = Map.groupBy(map.names.keys(), (index) => values[index] ?? null);
  return [...domains].sort(([a], [b]) => (a === null) - (b === null) || naturally(a, b));
}
