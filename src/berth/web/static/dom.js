// Building elements. Strings only ever become text nodes or attribute values, never markup.

/** h("a.big", {href}, "text", node, [more]); null and false are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  return fill(element, content);
}

export const svg = (tag, ...content) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), content);

function fill(element, content) {
  if (content[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(content.shift())) set(element, name, value);
  }
  for (const child of content.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

function set(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  // The content security policy forbids the style attribute, but not single properties.
  else if (name.startsWith("--")) element.style.setProperty(name, value);
  else if (value !== false && value != null) element.setAttribute(name, value);
}
