// Form controls, made from the fields in the service's own OpenAPI spec. Each shows the field that it is named for.

import { element, option, say } from "./dom.js";
import { setFields, targets, valuesOf } from "./request.js";
import { state } from "./state.js";

const COLUMN_FIELDS = ["group", "time_column", "cost_column", "sample_weight"];

export function field(name, schema) {
  const id = `field-${name}`;
  const help = element("small", { id: `${id}-help` }, schema.description ?? "");
  const input = Object.assign(control(name, schema), { id, name });
  input.setAttribute("aria-describedby", help.id);
  const className = input.tagName === "TEXTAREA" ? "field" : "field short";
  return element("div", { className, id: `place-of-${name}` }, element("label", { htmlFor: id }, name), input, help);
}

function control(name, schema) {
  const fallback = String(schema["x-default"] ?? "");
  const values = schema.type === "boolean" ? ["true", "false"] : (schema.enum ?? (schema.const && [schema.const]));
  if (values) {
    const choices = values.filter((value) => String(value) !== fallback).map((value) => option(value));
    return element("select", {}, option("", fallback || "automatic"), ...choices);
  }
  if (schema.type === "array" || schema.format === "json") {
    const isList = schema.type === "array";
    const area = element("textarea", { rows: 2, spellcheck: false, placeholder: isList ? "One on each line" : "JSON" });
    area.toggleAttribute("data-list", isList);
    return area;
  }
  const input = element("input", { placeholder: fallback, autocomplete: "off", spellcheck: false });
  if (COLUMN_FIELDS.includes(name)) input.setAttribute("list", "column-names");
  return input;
}

export function checkboxes(name, choices, help, legend = name) {
  const boxes = choices.map((value) => element("label", {}, element("input", { type: "checkbox", name, value }), value));
  const list = element("div", { className: "choices" }, ...boxes);
  return element("fieldset", { className: "field", hidden: !choices.length }, element("legend", {}, legend), list, element("small", {}, help));
}

const ticked = (name) => (name === "target" && state.preview ? targets() : valuesOf(name));

function textsIn(input) {
  if (input.type === "checkbox") {
    const others = ticked(input.name).filter((value) => value !== input.value);
    return input.checked ? [...others, input.value] : others;
  }
  return (input.hasAttribute("data-list") ? input.value.split("\n") : [input.value]).filter((text) => text !== "");
}

export const takeValue = (input) => setFields({ [input.name]: textsIn(input) });

export function showValues() {
  if (!state.spec) return;
  for (const input of document.querySelectorAll("main [name]")) {
    const texts = valuesOf(input.name);
    if (input.type === "checkbox") input.checked = ticked(input.name).includes(input.value);
    else if (textsIn(input).join("\n") !== texts.join("\n")) input.value = texts.join("\n");
    if (input.selectedIndex < 0) input.value = ""; // The default was asked for by name.
  }
}

export function sayWhichAreSet(id, names) {
  const set = names.filter((name) => valuesOf(name).length);
  say(id, set.length > 0 && `(${set.join(", ")})`);
}

export const controlOf = (name) => document.querySelector(`main [name="${name}"]`);

// Opens whatever hides a field's control, and puts the cursor in it.
export function goTo(name) {
  const input = controlOf(name);
  input.closest("details")?.setAttribute("open", "");
  input.focus();
}
