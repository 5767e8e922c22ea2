// The form that tries a request, and the request that its values stand for.

import { follow } from "./address.js";
import { h } from "./dom.js";
import { field, input, select } from "./parts.js";

export function requestForm(params, flavors, groups) {
  const onsubmit = (event) => {
    event.preventDefault();
    follow(event.target, "why");
  };
  const flavorNames = flavors.map(({ name }) => name);
  const flavor = params.count ? params.flavor : flavorNames[0];
  const counting = { type: "number", min: 1, required: true };
  return h(
    "form.card.controls",
    { onsubmit },
    field("Flavor", select("flavor", [["", "none"], ...flavorNames], flavor)),
    field("Count", input("count", params.count ?? 1, null, counting)),
    field("Group", input("group", params.group, "none", { list: "group-names" })),
    field("Resources", input("resources", params.resources, "e.g. VCPU=4")),
    field("Traits", input("traits", params.traits, "e.g. HW_CPU_X86_AVX2")),
    field("Labels", input("labels", params.labels, "e.g. row=a")),
    h(
      "datalist",
      { id: "group-names" },
      groups.map(({ name }) => h("option", { value: name })),
    ),
    h("button", { name: "try" }, "Try it"),
  );
}

export function requestOf({ flavor, count, group, resources, traits, labels }) {
  return {
    name: flavor || "The request",
    count: numberOrText(count),
    flavor,
    group,
    resources: pairs("resources", resources, numberOrText),
    traits: words(traits),
    labels: pairs("labels", labels, String),
  };
}

/** What is not a number goes as it is, so that the API can say what is wrong with it. */
const numberOrText = (text) => (/^\d+$/.test(text) ? Number(text) : text);

/** Commas separate words too, except inside a condition such as in:A,B. */
function words(text = "") {
  const parts = (word) => (word.includes("in:") ? word : word.split(","));
  return text.split(/\s+/).flatMap(parts).filter(Boolean);
}

function pairs(what, text, read) {
  const pair = (word) => {
    const [, key, value] = word.match(/^([^=]+)=(.+)$/) ?? word.match(/^([^:]+):(.+)$/) ?? [];
    if (!key) throw new Error(`Write ${what} as NAME=VALUE, not "${word}".`);
    return [key, read(value)];
  };
  return Object.fromEntries(words(text).map(pair));
}
