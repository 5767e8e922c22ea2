// Putting a page on the screen without disturbing the user's typing, click or place.

import { h } from "./dom.js";

export const main = document.querySelector("main");
const places = new Map();
let press = null;
let byBackLink = false;

history.scrollRestoration = "manual";

addEventListener("pointerdown", ({ target }) => {
  if (target.closest("a, button, summary")) press ??= Promise.withResolvers();
});
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => {
    if (press) setTimeout(press.resolve); // After the click that follows.
    press = null;
  });
}
addEventListener("click", ({ target }) => (byBackLink = Boolean(target.closest(".back"))));

/** A link that is replaced while it is pressed gets no click, so drawing waits for this. */
export const released = () => press?.promise;

/** Show a new page: from the top or, if the user has come back to it, where it was left. */
export function showAnother(content) {
  main.replaceChildren(h("", content));
  (main.querySelector('[name="token"]') ?? main).focus({ preventScroll: true });
  const place = (history.state?.seen || byBackLink) && places.get(location.hash);
  const card = place && cards()[place.index];
  if (!card) return scrollTo(0, 0);
  const align = () => card.isConnected && scrollBy(0, card.getBoundingClientRect().top - place.top);
  align();
  // The cards around it take their real heights only once they have been drawn.
  requestAnimationFrame(() => setTimeout(align));
}

/** Show the same page again. The control in use keeps the focus. */
export function showAgain(content) {
  const page = h("", content);
  const focused = document.activeElement;
  const name = main.contains(focused) && focused.getAttribute("name");
  const twin = name && page.querySelector(`[name="${name}"]`);
  if (twin?.type === "text" && depth(twin, page) === depth(focused, main.firstChild)) {
    if (focused.value !== twin.value) focused.value = twin.value;
    replaceAround(focused, twin);
    return;
  }
  main.replaceChildren(page);
  if (!focused.isConnected) (twin || main).focus({ preventScroll: true });
}

/** The place is kept as a card, since the heights of cards not yet drawn are only estimates. */
export function notePlace(address) {
  const all = cards();
  const index = Math.max(
    all.findIndex((card) => card.getBoundingClientRect().bottom > 0),
    0,
  );
  if (scrollY && all.length) {
    places.set(address, { index, top: all[index].getBoundingClientRect().top });
  } else places.delete(address);
}

const cards = () => [...main.querySelectorAll(".card")];
const depth = (node, root) => (node === root ? 0 : 1 + depth(node.parentNode, root));

/** Replace all but one text box and its ancestors, so that its caret and keyboard stay. */
function replaceAround(kept, twin) {
  for (; twin.parentNode; kept = kept.parentNode, twin = twin.parentNode) {
    for (const old of [...kept.parentNode.childNodes]) if (old !== kept) old.remove();
    const fresh = [...twin.parentNode.childNodes];
    kept.before(...fresh.slice(0, fresh.indexOf(twin)));
    kept.after(...fresh.slice(fresh.indexOf(twin) + 1));
  }
}
