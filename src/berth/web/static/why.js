// The Why page: a tried request or a past decision, beside the list of recent ones.

import { address } from "./address.js";
import { all, call, once, one } from "./api.js";
import { drawDecision } from "./decision.js";
import { h } from "./dom.js";
import { counted, when } from "./format.js";
import { badge, code, empty, heading, link, note, problem } from "./parts.js";
import { requestForm, requestOf } from "./request.js";

const LISTED = 10;
// The API has no filter for refusals, so they are picked from this many decisions.
const SEARCHED = 1000;
const SUGGESTED_GROUPS = 200;

export async function whyPage({ me, name, params }) {
  const { before, refused } = params;
  const failed = (error) => {
    if (error.status === 401) throw error;
    return { error };
  };
  const [flavors, { groups }, recent, asked] = await Promise.all([
    once(all, "flavors"),
    call("groups", { query: { project: me.project, limit: SUGGESTED_GROUPS } }),
    recentDecisions(before, refused),
    name ? one("decisions", name) : params.count && attempt(params).catch(failed),
  ]);
  const shown = asked || recent.decisions[0];
  const top = [
    heading("Why", note("Try a request, which books nothing, or open a recent decision.")),
    requestForm(params, flavors, groups),
  ];
  if (!shown && !before && !refused) {
    return [
      top,
      empty("No decisions yet", "Each ", code("berth server place"), " will be listed here."),
    ];
  }
  const detail = shown?.error ? problem(shown.error.message) : shown && drawDecision(shown, me);
  return [top, h(".why", h("", detail), drawList(recent, shown?.id, { before, refused }))];
}

const attempt = async (params) => call("explain", { body: requestOf(params) });

/** `older` is the id before which the next page starts. */
async function recentDecisions(before, refused) {
  const page = await call("decisions", { query: { before, limit: refused ? SEARCHED : LISTED } });
  const wanted = page.decisions.filter((decision) => decision.refusal || !refused);
  const last = wanted.length > LISTED ? wanted[LISTED - 1] : page.next && page.decisions.at(-1);
  return { decisions: wanted.slice(0, LISTED), older: last?.id };
}

function drawList({ decisions, older }, current, { before, refused }) {
  const item = (decision) => {
    const { id, name, at, refusal, servers, action } = decision;
    const href = address("why", id, { before, refused });
    const done = action === "move" ? "moved" : `${counted(servers.length, "server")} placed`;
    return h(
      "a.entry",
      { href, "aria-current": id === current && "true" },
      h("strong", name),
      refusal ? badge("bad", `refused: ${refusal.cause}`) : badge("good", done),
      h("time", { datetime: at }, when(at)),
    );
  };
  const other = refused
    ? link("Show all", "why")
    : link("Only refusals", "why", null, { refused: 1 });
  return h(
    "section.card.recent",
    h(".title", h("h2", refused ? "Recent refusals" : "Recent decisions"), other),
    decisions.length ? h("", decisions.map(item)) : note(older ? "None on this page." : "None."),
    h(
      ".title",
      before && link("← Newest", "why", null, { refused }),
      older && link("Older →", "why", null, { before: older, refused }),
    ),
  );
}
