// Strings always become text nodes here, so a label or a file's name can never turn into markup.

export const byId = (id) => document.getElementById(id);

export const count = (number) => number.toLocaleString("en");

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const option = (value, text = value) => element("option", { value }, text);

// From pairs of a label and its options. A group with none is left out.
export const optionGroups = (groups) => groups.flatMap(([label, options]) => (options.length ? [element("optgroup", { label }, ...options)] : []));

export const quiet = (text) => element("p", { className: "quiet" }, text);

export function show(visible, ...ids) {
  for (const id of ids) byId(id).hidden = !visible;
}

// Text that is the same is left alone, or a screen reader would read it out again.
export function say(id, text) {
  if (byId(id).textContent !== (text || "")) byId(id).textContent = text || "";
  show(text, id);
}

const filledFrom = new Map();

// Makes an element's children anew only when one of `sources` has changed, so that focus and typing are not lost.
export function fill(id, sources, make) {
  if (filledFrom.get(id)?.every((source, place) => source === sources[place])) return;
  filledFrom.set(id, sources);
  byId(id).replaceChildren(...make());
}

export function saveAs(name, content) {
  const href = content instanceof Blob ? URL.createObjectURL(content) : content;
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
