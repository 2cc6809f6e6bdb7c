// The form for a method, and the request that the page's controls add up to.

import { byId, element, option } from "./dom.js";
import { fieldsOf, showFields, valuesIn } from "./fields.js";
import { ROLES, statedRoles, targetOf } from "./table.js";

const FAMILIES = { over: "Add rows", under: "Remove rows", clean: "Clean the border", combined: "Combined", other: "Other" };
const EVALUATIONS = { compare: "Compare methods", diagnose: "Diagnose" };
// The page has its own controls for these, or no use for them.
const NOT_IN_FORMS = ["file", "dataset", "source", "destination", "destination_format", "table_version", "overwrite"];
const UNDER_MORE = ["classes", "counts", "precision", "kernel_grid", "minority"];

let spec, methods;

export function showMethods(givenSpec, givenMethods) {
  [spec, methods] = [givenSpec, givenMethods];
  const groups = Object.entries(FAMILIES).map(([family, label]) => {
    const members = methods.filter((method) => method.family === family);
    return element("optgroup", { label }, ...members.map(({ name }) => option(`resample/${name}`, name)));
  });
  const evaluations = Object.keys(EVALUATIONS).map((name) => option(name));
  byId("method").replaceChildren(element("optgroup", { label: "Look first" }, ...evaluations), ...groups);
  chooseOperation("resample/smote");
}

export const showReadingFields = () => showFields(byId("reading-fields"), formFields("preview"));

const formFields = (operation) => Object.entries(fieldsOf(spec, operation)).filter(([name]) => !NOT_IN_FORMS.includes(name));
const everyMethodHas = (name) => methods.every((method) => name in method.params.properties);

// What was set for the table as a whole stays. A method's own fields start from `params`.
export function chooseOperation(operation, params = {}) {
  const asText = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  const given = Object.entries(params).flatMap(([name, value]) =>
    (fieldsOf(spec, operation)[name]?.type === "array" ? value : [value]).map((each) => [name, asText(each)]),
  );
  const values = [...given, ...valuesIn(byId("more-fields")).filter(([name]) => everyMethodHas(name) && !(name in params))];

  const elsewhere = [...ROLES, ...Object.keys(fieldsOf(spec, "preview"))];
  const fields = formFields(operation).filter(([name]) => !elsewhere.includes(name));
  const isMain = ([name]) => !everyMethodHas(name) && !UNDER_MORE.includes(name);
  // auto is a search of its own, and a chain needs its steps.
  const comparable = methods.filter(({ name }) => !["auto", "chain"].includes(name)).map(({ name }) => name);
  showFields(byId("method-fields"), fields.filter(isMain), values, { methods: comparable });
  showFields(byId("more-fields"), fields.filter((field) => !isMain(field)), values);

  byId("method").value = operation;
  byId("method-summary").textContent = spec.paths[`/v1/${operation}`].post.summary;
  byId("run").textContent = EVALUATIONS[operation] ?? "Rebalance";
}

export function currentRequest(file, preview) {
  const operation = byId("method").value;
  const pairs = [
    ["target", targetOf(preview)?.name ?? ""],
    ...valuesIn(byId("request")),
    ...statedRoles(preview),
    ...valuesIn(byId("reading-fields")).filter(([name]) => name !== "target"),
  ];
  const given = Object.fromEntries(pairs);
  const makesTable = !(operation in EVALUATIONS);
  const stem = file.name.replace(/(\.\w+)?(\.gz|\.zst)?$/, "").replace(/^-/, "_");
  const extension = given.bundle === "true" || given.test_size ? "zip" : (given.output ?? preview.input.format);
  const resultName = makesTable ? `${stem}-balanced.${extension}` : `${stem}-${operation}.json`;
  return { operation, pairs, makesTable, resultName, reportName: `${stem}-report.html` };
}
