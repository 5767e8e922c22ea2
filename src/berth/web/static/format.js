// Numbers, amounts and times as text.

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
export const naturally = new Intl.Collator("en", { numeric: true }).compare;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Rounds to 0 only when empty and to 100 only when full. */
export function percent(used, capacity) {
  if (!used) return 0;
  const exact = (100 * used) / capacity;
  return exact >= 100 ? Math.ceil(exact) : Math.min(Math.max(Math.round(exact), 1), 99);
}

const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });
export const when = (time) => MOMENT.format(new Date(time));

const UNITS = new Map([
  ["MEMORY_MB", ["MiB", "GiB", "TiB", "PiB"]],
  ["DISK_GB", ["GiB", "TiB", "PiB"]],
]);

/** Such as "24 of 74.5 TiB". */
export function usage(resource, used, capacity) {
  const units = UNITS.get(resource);
  if (!units) return `${number(used)} of ${number(capacity)}`;
  const step = Math.max(
    units.findLastIndex((_, power) => capacity >= 10 * 1024 ** power),
    0,
  );
  return `${number(used / 1024 ** step)} of ${number(capacity / 1024 ** step)} ${units[step]}`;
}

const FIRST = ["VCPU", "PCPU", "MEMORY_MB", "DISK_GB"];
const rank = (resource) => (FIRST.includes(resource) ? FIRST.indexOf(resource) : FIRST.length);

/** The names of resource classes, the usual ones first. */
export const classesOf = (resources) =>
  Object.keys(resources).sort((a, b) => rank(a) - rank(b) || naturally(a, b));

export const amounts = (resources) =>
  classesOf(resources)
    .map((name) => `${name} ${number(resources[name])}`)
    .join(", ");

/** Hosts without the label form a domain too, whose name is null. */
export const domainName = (name, scope) => name ?? `No ${scope}`;
export const byDomain = (a, b) => (a === null) - (b === null) || naturally(a, b);
