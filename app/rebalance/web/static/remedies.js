// A message, with a button for each field and method that it names. One that also gives the value sets it.

import { byId, element } from "./dom.js";
import { controlOf, goTo } from "./fields.js";
import { chosenOperation, setFields, valuesOf } from "./request.js";
import { state, update } from "./state.js";

// A field is named as in "name it in missing", "or ignore", "send group=none", "'ratio'" or "skip_rules".
const NAMED = /(?<=\b(?:in|or|and|out|[Gg]ive|[Ss]end|[Ss]et|[Ll]ower|[Rr]aise) |field ')[a-z_]+|\b[a-z_]+(?==)|\b[a-z]+_[a-z_]+/g;
const WITH_VALUE = /(?<!such as )\b([a-z_]+)=(\d+(?:\.\d+)?|[a-z_]+)\b/g;

const isOnPage = (name) => controlOf(name)?.closest("[hidden]") === null;

// Any other word may be just the start of a column's name.
function isWhole(name, value) {
  const choices = [...(controlOf(name).options ?? [])].map((each) => each.value);
  return choices.length ? choices.includes(value) : /^(none|comma|[\d.]+)$/.test(value);
}

function apply(name, value) {
  setFields({ [name]: [value] });
  goTo(name);
  controlOf(name).closest("#reading-form")?.requestSubmit();
}

function choose(operation) {
  update({ operation });
  byId("run").focus();
}

const button = (text, onclick) => element("button", { type: "button", onclick }, text);

// Quoted words are the user's own, and "threshold" is mostly just the word.
function methodButtons(message) {
  const words = new Set(message.replace(/(?<!\w)'[^']*'/g, "").match(/[\w=-]+/g));
  words.delete("threshold");
  const named = [...(state.preview ? byId("method").options : [])].filter(({ text, value }) => words.has(text) && value !== chosenOperation());
  return named.map(({ text, value }) => button(`Set up ${text}`, () => choose(value)));
}

export function withRemedies(message) {
  const stated = [...message.matchAll(WITH_VALUE)];
  const buttons = [...new Set(message.match(NAMED))].filter(isOnPage).flatMap((name) => {
    const values = new Set(stated.flatMap(([, field, value]) => (field === name && isWhole(name, value) ? [value] : [])));
    values.delete(valuesOf(name)[0]);
    if (!values.size) return [button(`Set ${name}`, () => goTo(name))];
    return [...values].map((value) => button(`Set ${name}=${value}`, () => apply(name, value)));
  });
  return [element("p", {}, message), element("div", { className: "row remedies" }, ...buttons, ...methodButtons(message))];
}
