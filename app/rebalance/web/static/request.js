// The fields that the user has set, and the request that they add up to.

import { state, update } from "./state.js";

export const ROLES = ["numeric", "categorical", "text", "ignore"];
// These say where a table comes from and goes to, which on the page is an upload and a download.
const TRANSFER_FIELDS = ["file", "dataset", "source", "table_version", "destination", "destination_format", "overwrite", "callback_url"];

export function fieldsOf(operation) {
  const { properties } = state.spec.paths[`/v1/${operation}`].post.requestBody.content["multipart/form-data"].schema;
  return Object.fromEntries(Object.entries(properties).filter(([name]) => !TRANSFER_FIELDS.includes(name)));
}

export const everyMethodHas = (name) => state.methods.every((method) => name in method.params.properties);

// What is said of the table, or of how to judge a method, holds whichever method is chosen.
const isShared = (name) => everyMethodHas(name) || name in fieldsOf("resample/auto");

// Until the user names a column of this table, the service's guess stands.
export function targets() {
  const { columns, likely_target: likely } = state.preview;
  const named = (state.fields.target ?? []).filter((name) => columns.some((column) => column.name === name));
  return named.length || likely === null ? named : [likely];
}

const given = () => ({ ...state.fields, ...state.methodFields[state.operation] });

export const valuesOf = (name) => given()[name] ?? [];

export function setFields(values) {
  const [fields, own] = [{ ...state.fields }, { ...state.methodFields[state.operation] }];
  for (const [name, texts] of Object.entries(values)) (isShared(name) ? fields : own)[name] = texts;
  update({ fields, methodFields: { ...state.methodFields, [state.operation]: own } });
}

export function setRole(column, role) {
  const others = (name) => valuesOf(name).filter((each) => each !== column);
  setFields(Object.fromEntries(ROLES.map((name) => [name, name === role ? [...others(name), column] : others(name)])));
}

// The method's own fields become just `params`, and all else stays.
export function setMethod({ method, params }) {
  const operation = `resample/${method}`;
  const asText = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  const asTexts = (name, value) => (fieldsOf(operation)[name].type === "array" ? value : [value]).map(asText);
  update({ operation, methodFields: { ...state.methodFields, [operation]: {} } });
  setFields(Object.fromEntries(Object.entries(params).map(([name, value]) => [name, asTexts(name, value)])));
}

function request(operation, values) {
  const names = Object.keys(fieldsOf(operation)).sort((a, b) => (b === "target") - (a === "target"));
  return { operation, pairs: names.flatMap((name) => (values[name] ?? []).map((text) => [name, text])) };
}

export const readingRequest = () => request("preview", state.fields);

export function currentRequest() {
  const target = targets();
  const roles = ROLES.map((role) => [role, valuesOf(role).filter((column) => !target.includes(column))]);
  return request(state.operation, { ...given(), ...Object.fromEntries(roles), target });
}

export const isSame = (a, b) => JSON.stringify([a.operation, a.pairs]) === JSON.stringify([b.operation, b.pairs]);

export const makesTable = (operation) => operation.startsWith("resample/");

const stem = () => state.file.name.replace(/(\.\w+)?(\.gz|\.zst)?$/, "").replace(/^-/, "_");

export const reportName = () => `${stem()}-report.html`;

export function resultName({ operation, pairs }, inputFormat) {
  if (!makesTable(operation)) return `${stem()}-${operation}.json`;
  const { bundle, test_size: testSize, output } = Object.fromEntries(pairs);
  // A format that is only read comes back as CSV.
  const kept = fieldsOf(operation).output.enum.includes(inputFormat) ? inputFormat : "csv";
  return `${stem()}-balanced.${bundle === "true" || testSize ? "zip" : (output ?? kept)}`;
}
