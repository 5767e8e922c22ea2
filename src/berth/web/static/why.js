// The Why page: a tried request or a past decision, beside a search of the recent ones.

import { address, rewrite } from "./address.js";
import { all, call, once, one, orError } from "./api.js";
import { drawDecision } from "./decision.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import {
  badge,
  code,
  empty,
  field,
  filters,
  heading,
  input,
  link,
  note,
  problem,
  select,
  time,
} from "./parts.js";
import { requestForm, requestOf, valuesAskedIn } from "./request.js";

const LISTED = 10;
const SUGGESTED_GROUPS = 200;
const OUTCOMES = [
  ["", "all"],
  ["1", "refusals"],
];

export async function whyPage({ me, name, params }) {
  const { find, owner, refused, before } = params;
  const search = { find, owner, refused };
  const kept = { ...search, before };
  const tried = { ...params, project: params.project || me.project };
  // With its project in it, an address gives a colleague the same answer.
  if (params.count && !params.project) rewrite(address("why", name, tried));
  const [flavors, recent, asked] = await Promise.all([
    once(all, "flavors"),
    searchDecisions(kept),
    name ? one("decisions", name) : params.count && attempt(tried).catch(orError),
  ]);
  const shown = asked || recent.decisions[0];
  // A decision that was opened or searched for is loaded into the form.
  const isChosen = name || (!asked && Object.values(search).some(Boolean));
  const values = isChosen && shown?.request ? valuesAskedIn(shown) : tried;
  const groups = await groupsOf(me.operator ? values.project : me.project);
  const top = [
    heading("Why", note("Try a request, which books nothing, or open a recent decision.")),
    requestForm(values, { me, flavors, groups, kept }),
  ];
  if (!shown && !Object.values(kept).some(Boolean)) {
    return [
      top,
      empty("No decisions yet", "Each ", code("berth server place"), " will be listed here."),
    ];
  }
  const detail = shown?.error
    ? problem(shown.error.message)
    : shown && drawDecision(shown, me, kept);
  return [top, h(".why", h("", detail), drawList(recent, shown?.id, search, before, me))];
}

const attempt = async (values) =>
  call("explain", { query: { project: values.project }, body: requestOf(values) });

async function groupsOf(project) {
  const query = { project, limit: SUGGESTED_GROUPS };
  return (await call("groups", { query }).catch(orError)).groups ?? [];
}

function searchDecisions({ find, owner, refused, before }) {
  const query = { name: find?.trim(), project: owner?.trim(), refused: Boolean(refused) };
  return call("decisions", { query: { ...query, before, limit: LISTED } });
}

function drawList({ decisions, next }, current, search, before, me) {
  const item = ({ id, name, at, project, refusal, servers, action }) => {
    const href = address("why", id, { ...search, before });
    const done = action === "move" ? "moved" : `${counted(servers.length, "server")} placed`;
    return h(
      "a.entry",
      { href, "aria-current": id === current && "true" },
      h("strong", name),
      refusal ? badge("bad", `refused: ${refusal.cause}`) : badge("good", done),
      h("span.muted", me.operator && `${project} · `, time(at)),
    );
  };
  const hint = " Names must match in full. Servers placed together, such as db-1, are under db.";
  return h(
    "section.card.recent",
    h("h2", "Recent decisions"),
    filters(
      "why",
      field("Server", input("find", search.find, "Its name")),
      me.operator && field("Project", input("owner", search.owner, "any")),
      field("Outcome", select("refused", OUTCOMES, search.refused)),
    ),
    decisions.length ? h("", decisions.map(item)) : note("None.", search.find && hint),
    h(
      ".title",
      before && link("← Newest", "why", null, search),
      next && link("Older →", "why", null, { ...search, before: decisions.at(-1).id }),
    ),
  );
}
