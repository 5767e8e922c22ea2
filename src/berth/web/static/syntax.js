// Lists and NAME=VALUE pairs as people type them. Double quotes keep anything in one piece.

const QUOTED = /"(?:[^"\\]|\\.)*"/g;
// A value runs on to the next NAME=, so it may hold spaces, commas and Nova's test "s== x".
const BEFORE_A_PAIR = /[\s,](?=\w[\w.:/-]*=(?!= ))/g;

/** The text with each quotation blanked out, so that nothing inside one is taken for a separator. */
const masked = (text) => text.replace(QUOTED, (found) => "x".repeat(found.length));

function split(text, separator) {
  const cuts = [-1, ...[...masked(text).matchAll(separator)].map(({ index }) => index)];
  const pieces = cuts.map((cut, n) => text.slice(cut + 1, cuts[n + 1]));
  return pieces.map((piece) => piece.trim().replace(/,$/, "").trim()).filter(Boolean);
}

function unquoted(text) {
  if (text.match(QUOTED)?.[0] !== text) return text;
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`Between quotes, write a backslash as \\\\: ${text}`);
  }
}

function pair(what, text) {
  const at = masked(text).search(masked(text).includes("=") ? "=" : ":");
  if (at < 1) throw new Error(`Write ${what} as NAME=VALUE, not "${text}".`);
  return [text.slice(0, at), text.slice(at + 1)].map((half) => unquoted(half.trim()));
}

/** What is not a number goes as it is, so that the API can say what is wrong with it. */
export const numberOrText = (text) => (/^\d+$/.test(text) ? Number(text) : text);

/** Spaces separate words. So do commas, except inside a condition such as in:A,B. */
export function readWords(text = "") {
  const parts = (word) => (word.includes("in:") ? word.replace(/,$/, "") : word.split(","));
  return text.split(/\s+/).flatMap(parts).filter(Boolean);
}

export const readNames = (text = "") => split(text, /,/g).map(unquoted);

export const readPairs = (what, text = "") =>
  Object.fromEntries(split(text, BEFORE_A_PAIR).map((piece) => pair(what, piece)));

export function readAmounts(what, text = "") {
  const pairs = readWords(text.replace(/ ?= ?/g, "=")).map((word) => pair(what, word));
  return Object.fromEntries(pairs.map(([name, amount]) => [name, numberOrText(amount)]));
}

export const writeNames = (names = []) =>
  names.map((name) => (/[,"]|^\s|\s$/.test(name) ? JSON.stringify(name) : name)).join(", ");

export function writePairs(pairs = {}) {
  const key = (text) => (/^\w[\w.:/-]*$/.test(text) ? text : JSON.stringify(text));
  const value = (text) => (/["=]|^\s|[\s,]$|^$/.test(text) ? JSON.stringify(text) : text);
  return Object.entries(pairs)
    .map(([name, text]) => `${key(name)}=${value(String(text))}`)
    .join(", ");
}
