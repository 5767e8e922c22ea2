// Signing in, the theme, and which page an address shows.

import { address, here, lastListed, rewrite } from "./address.js";
import { call, forget, leavePage, repeat, session } from "./api.js";
import { capacityPage } from "./capacity.js";
import { h } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { groupPage, groupsPage } from "./groups.js";
import { hostPage } from "./host.js";
import { overviewPage } from "./overview.js";
import { back, code, empty, field, note, problem } from "./parts.js";
import { planPage } from "./plan.js";
import { plansPage } from "./plans.js";
import { main, notePlace, released, showAgain, showAnother } from "./screen.js";
import { serverPage } from "./server.js";
import { whyPage } from "./why.js";

// A page with a title has a tab.
const PAGES = new Map([
  ["overview", { title: "Overview", list: overviewPage, showsHosts: true }],
  ["fleet", { title: "Fleet", list: fleetPage, item: hostPage, showsHosts: true }],
  ["groups", { title: "Groups", list: groupsPage, item: groupPage }],
  ["why", { title: "Why", list: whyPage, item: whyPage }],
  ["capacity", { title: "Capacity", list: capacityPage, showsHosts: true }],
  ["plans", { title: "Plans", list: plansPage, item: planPage, showsHosts: true }],
  ["servers", { item: serverPage }],
]);
const CHECK_EVERY_SECONDS = 10;
const HUNG_AFTER_SECONDS = 15;
const find = (selector) => document.querySelector(selector);
let me = null;
let showing = new AbortController();
let shown = {};

const pageOf = (view) => view.page || (me?.operator ? "overview" : "groups");
const mayOpen = (page) => me && (me.operator || !page.showsHosts);

function useToken(token) {
  session.token = token;
  me = null;
}

function signIn(error) {
  const onsubmit = (event) => {
    event.preventDefault();
    useToken(event.target.token.value.trim());
    show();
  };
  const token = h("input", {
    name: "token",
    type: "password",
    required: true,
    autocomplete: "off",
  });
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", "Sign in"),
    error && problem(error),
    field("Token", token),
    h("button", "Sign in"),
    note("An admin can make one that sees the whole fleet:"),
    h("pre", code("berth token create dashboard \\\n  --project admin --role service")),
  );
}

/** Every view asks first, so that none is drawn from memory for a token that was revoked. */
async function identify() {
  const found = await call("me", { seconds: HUNG_AFTER_SECONDS });
  const admin = found.roles.includes("admin");
  return { ...found, admin, operator: admin || found.roles.includes("service") };
}

/** Between views too, notice a revoked token or a server that has stopped answering. */
async function checkOnServer() {
  if (!me) return;
  const error = await identify().then(
    () => null,
    (error) => error,
  );
  if (error?.status === 401) return show();
  find("#outage").hidden = !error;
  find("#outage").textContent = error && `${error.message} This page may be out of date.`;
}

async function draw(view) {
  if (!session.token) return signIn();
  const found = await identify();
  view.signal.throwIfAborted();
  me = found;
  const page = PAGES.get(pageOf(view));
  const drawPage = view.name ? page?.item : page?.list;
  if (!drawPage) return empty("There is no such page", "Choose one from the top.");
  if (!mayOpen(page)) {
    return empty("This page shows hosts", "It needs a token with the role service or admin.");
  }
  return drawPage({ ...view, me });
}

function drawFailure(error, view) {
  if (view.signal.aborted) return null;
  if (error.status === 401) {
    useToken(null);
    return signIn(error.message);
  }
  leavePage();
  const page = PAGES.get(view.page);
  return [
    page?.title && view.name !== "" && back(page.title, view.page),
    h("h1", error.status === 404 ? "Not found" : "This page cannot be shown"),
    problem(error.message),
    h("button", { onclick: show }, "Try again"),
  ];
}

function drawHeader(view) {
  const tab = ([key, { title }]) =>
    h("a", { href: address(key), "aria-current": key === pageOf(view) && "page" }, title);
  const tabs = [...PAGES].filter(([, page]) => page.title && mayOpen(page));
  find("nav").replaceChildren(...tabs.map(tab));
  find("#outage").hidden = true;
  find("#who").textContent = me ? `${me.roles.join(", ")} in project ${me.project}` : "";
  find("#refresh").hidden = find("#sign-out").hidden = !me;
  document.title = `${main.querySelector("h1, h2").textContent} · Berth`;
}

async function show() {
  showing.abort();
  showing = new AbortController();
  const { signal } = showing;
  const { page, name, params: given } = here();
  const { token, ...params } = given;
  if (token) {
    // A link may carry a token. It never reaches a server, and must not stay in the history.
    useToken(token);
    rewrite(address(page, name, params));
  }
  const path = address(page, name);
  if (path !== shown.path) {
    leavePage();
    notePlace(shown.address);
  }
  main.ariaBusy = "true";
  const view = { page, name, params, signal };
  const content = await draw(view).catch((error) => drawFailure(error, view));
  await released();
  if (signal.aborted) return;
  // Typing in a search leads from one item back to its page's list, and must not be cut off.
  const isTyping = page === shown.page && document.activeElement.type === "text";
  if (me && (path === shown.path || isTyping)) showAgain(content);
  else showAnother(content);
  drawHeader(view);
  main.ariaBusy = "false";
  shown = { page, path, address: location.hash };
  history.replaceState({ seen: true }, "");
  if (!name) lastListed.set(page, location.hash);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  find("#theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
}

find("#theme").addEventListener("click", () => {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("berth-theme", theme);
  setTheme(theme);
});
find("#refresh").addEventListener("click", () => {
  forget();
  show();
});
find("#sign-out").addEventListener("click", () => {
  useToken(null);
  show();
});
addEventListener("hashchange", show);
const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
setTheme(localStorage.getItem("berth-theme") ?? preferred);
show();
repeat(CHECK_EVERY_SECONDS, null, checkOnServer);
