// The native API. The token is kept for this tab only.

import { queryOf } from "./address.js";

const ROOT = new URL("../berth/v1/", location.href);
const USUAL_SECONDS = 60;
const RARE_SECONDS = 300;
const forThisPage = new Map();
const forAWhile = new Map();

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

export async function call(path, { query = {}, body, seconds = USUAL_SECONDS } = {}) {
  const url = new URL(path, ROOT);
  url.search = queryOf(query);
  if (!/^[ -~]+$/.test(session.token)) throw new ApiError(401, "That is not a token.");
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), 1000 * seconds);
  const reply = await fetch(url, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${session.token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal: patience.signal,
  }).catch(() => null);
  const content = await reply?.json().catch(() => null);
  clearTimeout(timer);
  if (patience.signal.aborted) {
    throw new ApiError(0, `Berth has not answered for ${seconds} seconds. It may be hung.`);
  }
  if (!reply) throw new ApiError(0, "Berth does not answer. Check that it is running.");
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

/** For `catch`, where a failure is shown in its place and the rest of the page still stands. */
export const orError = (error) => ({ error });

function remember(cache, key, fetchIt) {
  if (!cache.has(key)) {
    const answer = fetchIt();
    cache.set(key, answer);
    answer.catch(() => cache.delete(key));
  }
  return cache.get(key);
}

/** `read(path)` once for each visit to a page, so that changing a filter fetches nothing again. */
export const once = (read, path) => remember(forThisPage, path, () => read(path));

/** A call that costs the server much. Its answer lasts five minutes, or until `forget`. */
export function rarely(path, options) {
  const key = JSON.stringify([path, options]);
  return remember(forAWhile, key, async () => {
    const answer = await call(path, options);
    setTimeout(() => forAWhile.delete(key), 1000 * RARE_SECONDS);
    return answer;
  });
}

export const leavePage = () => forThisPage.clear();

export function forget() {
  forThisPage.clear();
  forAWhile.clear();
}

/** Run `check` now and then while the tab is seen, until `signal`. A failure only skips a round. */
export async function repeat(seconds, signal, check) {
  for (;;) {
    await new Promise((done) => setTimeout(done, 1000 * seconds));
    if (signal?.aborted) return;
    if (!document.hidden) await check().catch(orError);
  }
}
