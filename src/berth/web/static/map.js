// The map: a square for each host, filled as far as a measure says.

import { address } from "./address.js";
import { h } from "./dom.js";
import { counted, domainName, number } from "./format.js";
import { domainsOf, UNGROUPED } from "./hosts.js";
import { band } from "./parts.js";

const WIDE_DOMAIN = 120;
const DENSE_MAP = 1000;
// Past this many hosts, squares are made a block at a time as they come near the window.
const DRAWN_AT_ONCE = 1500;
const BLOCK = 480; // Whole rows, at every width.

/** `order` compares two percentages. Without it, domains are in the order of their names. */
export function drawMap(map, hosts, by, measure, order) {
  const hostOf = new WeakMap();

  function describe(host, amount = `${number(measure.of(host))}%`) {
    const use = measure.of(host) === null ? `no ${measure.name}` : `${measure.name} ${amount}`;
    return map.states[host] === "up" ? use : `${use}, ${map.stateOf(host)}`;
  }

  // This runs thousands of times, so it sets properties itself, which is quicker than `h`.
  function cell(host) {
    const element = document.createElement("a");
    element.className = looks(measure.of(host), map.down.has(host) ? "down" : map.states[host]);
    if (measure.changes?.(host) === false) element.classList.add("faint");
    element.href = `#/fleet/${encodeURIComponent(map.names[host])}`;
    element.ariaLabel = `${map.names[host]}: ${describe(host)}`;
    element.tabIndex = -1;
    hostOf.set(element, host);
    return element;
  }

  let drawn = 0;
  function block(members, isFirst) {
    const element = h(".cells");
    const fill = () => {
      element.append(...members.map(cell));
      if (isFirst) element.firstChild.tabIndex = 0;
    };
    if (drawn < DRAWN_AT_ONCE) fill();
    else whenNear(element, fill);
    drawn += members.length;
    return element;
  }

  function domain([name, members]) {
    const blocks = [];
    for (let start = 0; start < members.length; start += BLOCK) {
      blocks.push(block(members.slice(start, start + BLOCK), start === 0));
    }
    const use = measure.ofAll?.(members) ?? null;
    const title = by === UNGROUPED ? "All hosts" : domainName(name, by);
    const href = address("fleet", null, { by, find: name });
    return h(
      `section.card.domain${members.length > WIDE_DOMAIN ? ".wide" : ""}`,
      h(
        ".title",
        h("h2", name === null ? title : h("a", { href, tabindex: -1 }, title)),
        h("span.muted", counted(members.length, "host"), use !== null && ` · ${use}%`),
      ),
      h("", blocks),
    );
  }

  const tip = h(".tip", { hidden: true, "aria-hidden": true });
  function point({ target }) {
    const host = hostOf.get(target);
    tip.hidden = host === undefined;
    if (tip.hidden) return;
    const detail = describe(host, measure.amount?.(host));
    tip.replaceChildren(h("strong", map.names[host]), h("span", detail));
    placeAbove(tip, target);
  }
  const hide = () => (tip.hidden = true);
  const listeners = {
    onkeydown: walk,
    onmouseover: point,
    onfocusin: point,
    onmouseleave: hide,
    onfocusout: hide,
  };
  const domains = domainsOf(map, by, hosts);
  if (order) {
    // A measure with no total ranks each domain by its first host.
    const useOf = (members) => (measure.ofAll ? measure.ofAll(members) : measure.of(members[0]));
    const uses = new Map(domains.map(([name, members]) => [name, useOf(members)]));
    domains.sort(([a], [b]) => order(uses.get(a), uses.get(b)));
  }
  return h(`.map${hosts.length > DENSE_MAP ? ".dense" : ""}`, listeners, domains.map(domain), tip);
}

/** The classes of a square. `use` is a percentage, or null for a host without the resource. */
function looks(use, state) {
  if (use === null) return `cell none ${state}`;
  const tenths = use >= 100 ? 10 : Math.min(Math.ceil(use / 10), 9);
  return `cell fill-${tenths} ${band(use)} ${state}`;
}

export function legend(measure) {
  const key = (use, state, text) => h("span", h("span", { class: looks(use, state) }), text);
  return h(
    ".legend",
    h("span", `${measure.title}:`),
    key(0, "up", "0%"),
    key(30, "up", "under 50%"),
    key(70, "up", "50–89%"),
    key(100, "up", "90–100%"),
    key(110, "up", "over capacity"),
    key(null, "up", "has none"),
    key(0, "disabled", "disabled"),
    key(0, "down", "down"),
    h("span.keys", "Tab moves between domains, and arrows between hosts."),
  );
}

function whenNear(element, act) {
  const observer = new IntersectionObserver(
    (changes) => {
      if (!changes.some((change) => change.isIntersecting)) return;
      observer.disconnect();
      act();
    },
    { rootMargin: "100%" },
  );
  observer.observe(element);
}

function placeAbove(tip, target) {
  const frame = tip.parentElement.getBoundingClientRect();
  const spot = target.getBoundingClientRect();
  const left = spot.left - frame.left + (spot.width - tip.offsetWidth) / 2;
  tip.style.left = `${Math.max(0, Math.min(left, frame.width - tip.offsetWidth))}px`;
  tip.style.top = `${spot.top - frame.top - tip.offsetHeight - 6}px`;
}

/** A domain is one Tab stop, and the arrow keys move within it. */
function walk(event) {
  const { target, key, altKey, metaKey } = event;
  const across = getComputedStyle(target.parentElement).gridTemplateColumns.split(" ").length;
  const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: across, ArrowUp: -across }[key];
  if (!step || !target.matches(".cell") || altKey || metaKey) return;
  event.preventDefault();
  const cells = [...target.closest(".domain").querySelectorAll(".cell")];
  const next = cells[cells.indexOf(target) + step];
  if (!next) return;
  [target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
}
