// Signing in, the theme, and which page an address shows.

import { call, session } from "./api.js";
import { capacityPage } from "./capacity.js";
import { address, empty, field, h, problem } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { groupsPage } from "./groups.js";
import { hostPage } from "./host.js";
import { whyPage } from "./why.js";

const PAGES = new Map([
  ["fleet", { title: "Fleet", draw: (view) => (view.name ? hostPage : fleetPage)(view), hosts: true }],
  ["groups", { title: "Groups", draw: groupsPage }],
  ["why", { title: "Why", draw: whyPage }],
  ["capacity", { title: "Capacity", draw: capacityPage, hosts: true }],
]);
const find = (selector) => document.querySelector(selector);
const main = find("main");
let me = null;
let latest = 0;
let shownPath = null;

function signIn(error) {
  const submit = (event) => {
    event.preventDefault();
    session.token = event.target.token.value.trim();
    show();
  };
  return h(
    "form.card.sign-in",
    { onsubmit: submit },
    h("h1", "Sign in"),
    error && problem(error),
    field("Token", h("input", { name: "token", type: "password", required: true, autocomplete: "off" })),
    h("button", "Sign in"),
    h("p.muted", "An admin makes tokens with ", h("code", "berth token create"), "."),
  );
}

async function draw(path, params) {
  if (!session.token) return signIn();
  me ??= await call("me");
  me.operator = me.roles.includes("admin") || me.roles.includes("service");
  const [, key, name] = path.split("/");
  const page = PAGES.get(key || (me.operator ? "fleet" : "groups"));
  if (!page) return empty("There is no such page", "Choose one from the top.");
  if (page.hosts && !me.operator) {
    return empty("This page shows hosts", "It needs a token with the role service or admin.");
  }
  return page.draw({ me, params, name: name && decodeURIComponent(name) });
}

function drawHeader(path) {
  const current = path.split("/")[1] || (me?.operator ? "fleet" : "groups");
  const links = [...PAGES]
    .filter(([, page]) => me && (me.operator || !page.hosts))
    .map(([key, { title }]) =>
      h("a", { href: address(key), "aria-current": key === current && "page" }, title));
  find("nav").replaceChildren(...links);
  find("#who").textContent = me ? `${me.project} · ${me.roles.join(", ")}` : "";
  find("#sign-out").hidden = !me;
  document.title = `${main.querySelector("h1, h2")?.textContent ?? "Error"} · Berth`;
}

async function show() {
  const turn = ++latest;
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const params = new URLSearchParams(query);
  if (params.has("token")) {
    // A link may carry a token. It never reaches a server, and must not stay in the history.
    session.token = params.get("token");
    me = null;
    history.replaceState(null, "", `#${path}`);
  }
  main.setAttribute("aria-busy", "true");
  const content = await draw(path, params).catch((error) => {
    if (error.status !== 401) {
      return [problem(error.message), h("button", { onclick: show }, "Try again")];
    }
    me = session.token = null;
    return signIn(error.message);
  });
  if (turn !== latest) return;
  const focused = path === shownPath && document.activeElement.getAttribute("name");
  main.replaceChildren(h("", content));
  main.setAttribute("aria-busy", "false");
  drawHeader(path);
  const target = main.querySelector(`[name="${focused || "token"}"]`) ?? main;
  target.focus({ preventScroll: true });
  if (path !== shownPath) scrollTo(0, 0);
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
find("#sign-out").addEventListener("click", () => {
  me = session.token = null;
  show();
});
addEventListener("hashchange", show);
const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
setTheme(localStorage.getItem("berth-theme") ?? preferred);
show();
