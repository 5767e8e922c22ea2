// The form that tries a request, and the translation between its values and the API's request.

import { address, go, valuesOf } from "./address.js";
import { h } from "./dom.js";
import { field, input, select, suggestions } from "./parts.js";
import {
  numberOrText,
  readAmounts,
  readNames,
  readPairs,
  readWords,
  writeNames,
  writePairs,
} from "./syntax.js";

// By the name of its value in an address: each text box's label, and its placeholder.
const USUAL = {
  group: ["Groups", "none"],
  resources: ["Resources", "e.g. VCPU=4"],
  traits: ["Traits", "e.g. HW_CPU_X86_AVX2"],
  labels: ["Labels", "e.g. site=New York, row=a"],
};
const RARE = {
  partition: ["Partition", "none"],
  parts: ["Parts", "e.g. PGPU=1; PGPU=1"],
  prefer_traits: ["Preferred traits", "e.g. CUSTOM_NVME"],
  prefer_labels: ["Preferred labels", "e.g. row=a"],
  specs: ["Extra specs", "e.g. hw:cpu_policy=dedicated"],
  host: ["Host", "any"],
};
const NO_PARTS = "none"; // An empty box means the flavor's parts.

/** `kept` are params that stay in the address. It always names the project, so it can be shared. */
export function requestForm(values, { me, flavors, groups, kept }) {
  const onsubmit = (event) => {
    event.preventDefault();
    const asked = valuesOf(event.target);
    go(address("why", null, { ...asked, project: asked.project || me.project, ...kept }));
  };
  const flavorNames = flavors.map(({ name }) => name);
  const flavor = values.count ? values.flavor : flavorNames[0];
  const counting = { type: "number", min: 1, required: true };
  const box = ([name, [label, placeholder]]) =>
    (name !== "host" || me.operator) &&
    field(label, input(name, values[name], placeholder, { list: name === "group" && "groups" }));
  const hidden = (name) => input(name, values[name], null, { type: "hidden" });
  return h(
    "form.card.request",
    { onsubmit },
    h(
      ".controls",
      me.operator ? field("As project", input("project", values.project)) : hidden("project"),
      field("Flavor", select("flavor", [["", "none"], ...flavorNames], flavor)),
      field("Count", input("count", values.count ?? 1, null, counting)),
      Object.entries(USUAL).map(box),
      h("button", { name: "try" }, "Try it"),
    ),
    h(
      "details",
      { open: Object.keys(RARE).some((name) => values[name]) },
      h("summary", "More conditions"),
      h(".controls", Object.entries(RARE).map(box)),
    ),
    hidden("name"),
    suggestions(
      "groups",
      groups.map(({ name }) => writeNames([name])),
    ),
  );
}

export function requestOf(values) {
  const { name, flavor, count, partition, host, prefer_traits, prefer_labels } = values;
  const [group, ...groups] = readNames(values.group);
  const prefer = {
    traits: readWords(prefer_traits),
    labels: readPairs("preferred labels", prefer_labels),
  };
  return {
    name: name || flavor || "The request",
    count: numberOrText(count),
    flavor,
    group,
    groups,
    partition,
    host,
    resources: readAmounts("resources", values.resources),
    traits: readWords(values.traits),
    labels: readPairs("labels", values.labels),
    parts: readParts(values.parts?.trim()),
    prefer: prefer_traits || prefer_labels ? prefer : undefined,
    specs: readPairs("extra specs", values.specs),
  };
}

/** The form's values for the request of a decision. */
export function valuesAskedIn({ request, project }) {
  const { name, flavor, count = 1, group, groups = [], partition, host, parts, prefer } = request;
  return {
    project,
    name,
    flavor,
    count,
    group: writeNames(group ? [group, ...groups] : groups),
    resources: writePairs(request.resources),
    traits: request.traits?.join(" "),
    labels: writePairs(request.labels),
    partition: partition?.toString(),
    parts: parts && (parts.map(writePart).join("; ") || NO_PARTS),
    prefer_traits: prefer?.traits?.join(" "),
    prefer_labels: writePairs(prefer?.labels),
    specs: writePairs(request.specs),
    host,
  };
}

/** What was asked, as [label, text]. */
export function described(values) {
  const labels = { flavor: ["Flavor"], count: ["Count"], ...USUAL, ...RARE };
  return Object.entries(labels).map(([name, [label]]) => [label, values[name]]);
}

function readParts(text) {
  if (!text) return undefined;
  if (text === NO_PARTS) return [];
  const parts = text.split(";").map(readWords);
  return parts
    .filter((words) => words.length)
    .map((words) => ({
      resources: readAmounts("parts", words.filter((word) => word.includes("=")).join(" ")),
      traits: words.filter((word) => !word.includes("=")),
    }));
}

const writePart = ({ resources, traits = [] }) => [writePairs(resources), ...traits].join(" ");
