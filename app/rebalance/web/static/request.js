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
const SCORE_NAME = /score|prob|pred/i;
// The page itself says where the table comes from, and waits for the job.
const TRANSFER_FIELDS = ["file", "dataset", "source", "callback_url"];
// Offered for a table in the service's storage. An upload comes back as a download.
export const STORAGE_FIELDS = ["table_version", "destination", "destination_format", "overwrite"];

export function fieldsOf(operation) {
  const { properties } = state.spec.paths[`/v1/${operation}`].post.requestBody.content["multipart/form-data"].schema;
  const hidden = state.file?.source ? TRANSFER_FIELDS : [...TRANSFER_FIELDS, ...STORAGE_FIELDS];
  const resolved = (field) => (field.$ref ? state.spec.components.schemas[field.$ref.split("/").at(-1)] : field);
  return Object.fromEntries(Object.entries(properties).flatMap(([name, field]) => (hidden.includes(name) ? [] : [[name, resolved(field)]])));
}

export const isMethod = (operation) => operation.startsWith("resample/");
export const makesTable = (operation) => "output" in fieldsOf(operation);
export const takesScores = (operation) => "score" in fieldsOf(operation);

export const everyMethodHas = (name) => state.methods.every((method) => name in method.params.properties);

// What is said of the table, or of how to judge a method, holds whichever method is chosen.
const isShared = (name) =>
  everyMethodHas(name) || (["compare", "calibrate"].some((operation) => name in fieldsOf(operation)) && !["methods", "bags"].includes(name));

// Until the user names a column of this table, or none, the service's guess stands.
export function targetColumns() {
  const { columns = [], likely_target: likely } = state.preview ?? {};
  const called = (names) => names.flatMap((name) => columns.find((column) => column.name === name) ?? []);
  const named = called(state.fields.target ?? []);
  return named.length || state.fields.target?.length === 0 ? named : called([likely]);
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
  const suits = !isMethod(state.operation) || suitedMethods().some(({ name }) => `resample/${name}` === state.operation);
  return suits ? state.operation : `resample/${FIRST_METHODS[task()]}`;
}

export const scoreColumns = () => state.preview.columns.filter(({ histogram }) => histogram).map(({ name }) => name);

// What stands in a field until the user sets it.
const GUESSES = {
  score() {
    const [columns, classes] = [scoreColumns(), Object.keys(targetColumns()[0]?.classes ?? {})];
    const hasEach = classes.length && classes.every((label) => columns.includes(label));
    return hasEach ? classes : columns.filter((name) => SCORE_NAME.test(name) && !targets().includes(name)).slice(0, 1);
  },
  positive() {
    const rarestFirst = Object.entries(targetColumns()[0]?.classes ?? {}).sort((a, b) => a[1] - b[1]);
    return valuesOf("score").length > 1 ? [] : rarestFirst.slice(0, 1).map(([label]) => label);
  },
  // Without it, a method that only weighs would give the file back as it was.
  weight_column() {
    const method = state.methods.find(({ name }) => `resample/${name}` === chosenOperation());
    return method?.family === "other" ? ["row_weight"] : [];
  },
};

export const valuesOf = (name) =>
  state.fields[name] ?? state.methodFields[chosenOperation()]?.[name] ?? (state.preview && GUESSES[name]?.()) ?? [];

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

// A choice that was made for another operation, and that this one lacks, is neither shown nor sent.
function request(operation, values) {
  const fields = Object.entries(fieldsOf(operation)).sort(([a], [b]) => (b === "target") - (a === "target"));
  const offered = (name, schema) => (values[name] ?? valuesOf(name)).filter((text) => schema.enum?.includes(text) ?? true);
  return { operation, pairs: fields.flatMap(([name, schema]) => offered(name, schema).map((text) => [name, text])) };
}

export const readingRequest = () => request("preview", {});

export function currentRequest() {
  const [operation, target] = [chosenOperation(), targets()];
  const values = { target };
  for (const role of ROLES) values[role] = valuesOf(role).filter((column) => !target.includes(column));
  if (target.length === 1 && task() !== "classification") values.task = [task()];
  for (const [name, only] of Object.entries(TARGET_FIELDS)) if (only && only !== task()) values[name] = [];
  return request(operation, values);
}

export const isSame = (a, b) => JSON.stringify([a.operation, a.pairs]) === JSON.stringify([b.operation, b.pairs]);

const stem = () => state.file.name.replace(/.*\/(?=.)|\/$/g, "").replace(/(\.\w+)?(\.gz|\.zst|\.bz2|\.xz)?$/, "").replace(/^-/, "_");

export const reportName = () => `${stem()}-report.html`;

export function resultName({ operation, pairs }, inputFormat) {
  const { bundle, test_size: testSize, output, destination } = Object.fromEntries(pairs);
  if (!makesTable(operation) || destination) return `${stem()}-${operation.split("/")[0]}.json`;
  // A format that is only read comes back as CSV.
  const kept = fieldsOf(operation).output.enum.includes(inputFormat) ? inputFormat : "csv";
  return `${stem()}-${isMethod(operation) ? "balanced" : "calibrated"}.${bundle === "true" || testSize ? "zip" : (output ?? kept)}`;
}
