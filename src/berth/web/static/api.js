// The native API. The token is kept for this tab only.

import { queryOf } from "./address.js";

const ROOT = new URL("../berth/v1/", location.href);
const remembered = new Map();

export const session = {
  get token() {
    return sessionStorage.getItem("berth-token");
  },
  set token(value) {
    forget();
    if (value) sessionStorage.setItem("berth-token", value);
    else sessionStorage.removeItem("berth-token");
  },
};

class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function call(path, { query = {}, body } = {}) {
  const url = new URL(path, ROOT);
  url.search = queryOf(query);
  if (!/^[ -~]+$/.test(session.token)) throw new ApiError(401, "That is not a token.");
  const reply = await fetch(url, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${session.token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, "Berth does not answer. Check that it is running, then try again.");
  });
  const content = await reply.json().catch(() => null);
  if (reply.ok && content) return content;
  const { message = `The server answered ${reply.status}.`, field } = content?.error ?? {};
  throw new ApiError(reply.status, field ? `${field.join(".")}: ${message}` : message);
}

export const one = (plural, name) => call(`${plural}/${encodeURIComponent(name)}`);

/** Every page of a list. */
export async function all(plural, query = {}) {
  const items = [];
  for (;;) {
    const page = await call(plural, { query });
    items.push(...page[plural]);
    if (!page.next) return items;
    query = Object.fromEntries(new URL(page.next).searchParams);
  }
}

/** `ask(path)` once until `forget`, so that changing a filter need not fetch the fleet again. */
export function once(ask, path) {
  if (!remembered.has(path)) remembered.set(path, ask(path));
  return remembered.get(path);
}

export const forget = () => remembered.clear();
