// The fields that the user has set, and the request that they add up to.

import { state, update } from "./state.js";

export const ROLES = ["numeric", "categorical", "text", "ignore"];
// The fields that describe the target, each with the one task that it is for, if any.
export const TARGET_FIELDS = {
  task: null,
  sample_weight: null,
  relevance: "regression",
  relevance_threshold: "regression",
  relevance_points: "regression",
  label_separator: "multilabel",
  by: null,
};
const FIRST_METHODS = { classification: "smote", regression: "smogn", multilabel: "random-over" };
// These say where a table comes from and goes to, which on the page is an upload and a download.
const TRANSFER_FIELDS = ["file", "dataset", "source", "table_version", "destination", "destination_format", "overwrite", "callback_url"];

export function fieldsOf(operation) {
  const { properties } = state.spec.paths[`/v1/${operation}`].post.requestBody.content["multipart/form-data"].schema;
  return Object.fromEntries(Object.entries(properties).filter(([name]) => !TRANSFER_FIELDS.includes(name)));
}

export const everyMethodHas = (name) => state.methods.every((method) => name in method.params.properties);

// What is said of the table, or of how to judge a method, holds whichever method is chosen.
const isShared = (name) => everyMethodHas(name) || (name in fieldsOf("compare") && !["methods", "bags"].includes(name));

// Until the user names a column of this table, the service's guess stands.
export function targetColumns() {
  const { columns = [], likely_target: likely } = state.preview ?? {};
  const called = (names) => names.flatMap((name) => columns.find((column) => column.name === name) ?? []);
  const named = called(state.fields.target ?? []);
  return named.length ? named : called([likely]);
}

export const targets = () => targetColumns().map(({ name }) => name);

// Unless the user says, what the column holds decides.
export function task() {
  const [first, second] = targetColumns();
  if (second) return "multilabel";
  return state.fields.task?.[0] ?? (first?.labels ? "multilabel" : first?.histogram && !first.classes ? "regression" : "classification");
}

export const suitedMethods = () => state.methods.filter(({ tasks }) => tasks.includes(task()));

// The user's choice, unless it does not suit the target.
export function chosenOperation() {
  const suits = !makesTable(state.operation) || suitedMethods().some(({ name }) => `resample/${name}` === state.operation);
  return suits ? state.operation : `resample/${FIRST_METHODS[task()]}`;
}

export const valuesOf = (name) => state.fields[name] ?? state.methodFields[chosenOperation()]?.[name] ?? [];

export function setFields(values) {
  const [fields, own] = [{ ...state.fields }, { ...state.methodFields[chosenOperation()] }];
  for (const [name, texts] of Object.entries(values)) (isShared(name) ? fields : own)[name] = texts;
  update({ fields, methodFields: { ...state.methodFields, [chosenOperation()]: own } });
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
  const [operation, target] = [chosenOperation(), targets()];
  const values = { ...state.fields, ...state.methodFields[operation], target };
  for (const role of ROLES) values[role] = valuesOf(role).filter((column) => !target.includes(column));
  if (target.length === 1 && task() !== "classification") values.task = [task()];
  for (const [name, only] of Object.entries(TARGET_FIELDS)) if (only && only !== task()) delete values[name];
  return request(operation, values);
}

export const isSame = (a, b) => JSON.stringify([a.operation, a.pairs]) === JSON.stringify([b.operation, b.pairs]);

export const makesTable = (operation) => operation.startsWith("resample/");

const stem = () => state.file.name.replace(/(\.\w+)?(\.gz|\.zst|\.bz2|\.xz)?$/, "").replace(/^-/, "_");

export const reportName = () => `${stem()}-report.html`;

export function resultName({ operation, pairs }, inputFormat) {
  if (!makesTable(operation)) return `${stem()}-${operation}.json`;
  const { bundle, test_size: testSize, output } = Object.fromEntries(pairs);
  // A format that is only read comes back as CSV.
  const kept = fieldsOf(operation).output.enum.includes(inputFormat) ? inputFormat : "csv";
  return `${stem()}-balanced.${bundle === "true" || testSize ? "zip" : (output ?? kept)}`;
}
