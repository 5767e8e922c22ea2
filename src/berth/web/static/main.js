// Signing in, the theme, and which page an address shows.

import { address, here } from "./address.js";
import { call, forget, session } from "./api.js";
import { capacityPage } from "./capacity.js";
import { h } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { groupPage, groupsPage } from "./groups.js";
import { hostPage } from "./host.js";
import { back, code, empty, field, note, problem } from "./parts.js";
import { whyPage } from "./why.js";

const PAGES = new Map([
  ["fleet", { title: "Fleet", list: fleetPage, item: hostPage, showsHosts: true }],
  ["groups", { title: "Groups", list: groupsPage, item: groupPage }],
  ["why", { title: "Why", list: whyPage, item: whyPage }],
  ["capacity", { title: "Capacity", list: capacityPage, showsHosts: true }],
]);
const find = (selector) => document.querySelector(selector);
const main = find("main");
let me = null;
let latest = 0;
let shownPath = null;

const pageOf = (view) => view.page || (me?.operator ? "fleet" : "groups");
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

async function draw(view) {
  if (!session.token) return signIn();
  me ??= await call("me");
  me.operator = me.roles.includes("admin") || me.roles.includes("service");
  const page = PAGES.get(pageOf(view));
  const drawPage = view.name ? page?.item : page?.list;
  if (!drawPage) return empty("There is no such page", "Choose one from the top.");
  if (!mayOpen(page)) {
    return empty("This page shows hosts", "It needs a token with the role service or admin.");
  }
  return drawPage({ ...view, me });
}

function drawFailure(error, view) {
  if (error.status === 401) {
    useToken(null);
    return signIn(error.message);
  }
  forget();
  const page = PAGES.get(view.page);
  return [
    page && view.name !== "" && back(page.title, view.page),
    h("h1", error.status === 404 ? "Not found" : "This page cannot be shown"),
    problem(error.message),
    h("button", { onclick: show }, "Try again"),
  ];
}

function drawHeader(view) {
  const tab = ([key, { title }]) =>
    h("a", { href: address(key), "aria-current": key === pageOf(view) && "page" }, title);
  find("nav").replaceChildren(...[...PAGES].filter(([, page]) => mayOpen(page)).map(tab));
  find("#who").textContent = me ? `${me.roles.join(", ")} in project ${me.project}` : "";
  find("#refresh").hidden = find("#sign-out").hidden = !me;
  document.title = `${main.querySelector("h1, h2").textContent} · Berth`;
}

/** Drawing replaces every control, so the one in use gets the focus back. */
function replacePage(content, samePage) {
  const focused = document.activeElement;
  main.replaceChildren(h("", content));
  if (samePage && focused.isConnected && focused !== document.body && focused !== main) return;
  const name = (samePage && focused.getAttribute("name")) || "token";
  const target = main.querySelector(`[name="${name}"]`) ?? main;
  target.focus({ preventScroll: true });
  if (target.type === "text") target.selectionStart = target.value.length;
  if (!samePage) scrollTo(0, 0);
}

async function show() {
  const turn = ++latest;
  const view = here();
  const { token, ...params } = view.params;
  if (token) {
    // A link may carry a token. It never reaches a server, and must not stay in the history.
    useToken(token);
    history.replaceState(null, "", address(view.page, view.name, params));
  }
  const path = address(view.page, view.name);
  if (path !== shownPath) forget();
  main.ariaBusy = "true";
  const content = await draw({ ...view, params }).catch((error) => drawFailure(error, view));
  if (turn !== latest) return;
  replacePage(content, path === shownPath && me !== null);
  drawHeader(view);
  main.ariaBusy = "false";
  shownPath = path;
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
