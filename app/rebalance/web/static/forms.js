// Draws the forms: how the file is read, and the method with its fields.

import { curlCommand } from "./curl.js";
import { byId, count, fill, option, optionGroups, say, show } from "./dom.js";
import { checkboxes, field, sayWhichAreSet } from "./fields.js";
import {
  STORAGE_FIELDS, TARGET_FIELDS, chosenOperation, currentRequest, everyMethodHas, fieldsOf, makesTable, resultName,
  scoreColumns, suitedMethods, takesScores, task,
} from "./request.js";
import { hasKey } from "./service.js";
import { state } from "./state.js";

const FAMILIES = { over: "Add rows", under: "Remove rows", clean: "Clean the border", combined: "Combined", other: "Other" };
const ACTIONS = { compare: "Compare methods", diagnose: "Diagnose", threshold: "Find the threshold", calibrate: "Correct the scores" };
const FORMATS = "CSV, Parquet, Arrow, xlsx, JSON Lines, ARFF or LIBSVM";
// Of the fields that all methods have, those that matter most where methods are scored.
const FOR_SCORING = ["model"];
const UNDER_MORE = [
  ...["classes", "counts", "precision", "kernel_grid", "minority", "rules", "skip_rules", "new_ids", "bags", "search"],
  ...["top_k", "max_fpr", "min_recall", "cost_fp", "cost_fn", "cost_column", "folds", "repeats", "budget", "correction", ...STORAGE_FIELDS],
];

const besideTarget = (operation) => Object.entries(fieldsOf(operation)).filter(([name]) => !(name in TARGET_FIELDS));

export function showFile() {
  const { spec, file, preview, keyNote } = state;
  show(keyNote, "key-form");
  say("key-note", keyNote);
  show(spec, "table-step");
  if (!spec) return;
  say("file-name", file?.name ?? "Drop a file here");
  const size = preview ? `${count(preview.rows)} rows, ${count(preview.columns.length)} columns` : file && (file.source ? "" : `${count(file.size)} bytes`);
  say("file-facts", size ?? FORMATS);
  show(file, "reading");
  if (state.error && !preview) byId("reading").open = true;
  fill("reading-fields", [spec, file?.source], () => besideTarget("preview").map(([name, schema]) => field(name, schema)));
}

export function showMethod() {
  const { spec, preview } = state;
  show(preview, "request", "curl-step");
  if (!preview) return;
  const operation = chosenOperation();
  fill("method", [spec, task()], methodGroups);
  byId("method").value = operation;
  say("method-summary", spec.paths[`/v1/${operation}`].post.summary);
  say("run", ACTIONS[operation] ?? "Rebalance");
  byId("target").required = !takesScores(operation);

  const reading = fieldsOf("preview");
  const fields = besideTarget(operation).filter(([name]) => !(name in reading));
  const scores = "metric" in fieldsOf(operation);
  const isMain = ([name]) => (everyMethodHas(name) ? scores && FOR_SCORING.includes(name) : !UNDER_MORE.includes(name));
  const more = fields.filter((each) => !isMain(each));
  fill("method-fields", [preview, operation, task()], () => fields.filter(isMain).map(methodField));
  fill("more-fields", [preview, operation], () => more.map(methodField));
  sayWhichAreSet("more-set", more.map(([name]) => name));
  showCurl();
}

function methodGroups() {
  const members = (family) => suitedMethods().filter((method) => method.family === family).map(({ name }) => option(`resample/${name}`, name));
  return optionGroups([
    ["Look first", [option("compare"), option("diagnose")]],
    ["For a file of a model's scores", [option("threshold"), option("calibrate")]],
    ...Object.entries(FAMILIES).map(([family, label]) => [label, members(family)]),
  ]);
}

function methodField([name, schema]) {
  if (name === "score") return checkboxes(name, scoreColumns(), "One column, with positive; or one for each class, named by its label.");
  if (name !== "methods") return field(name, schema);
  // auto is a search of its own, and a chain needs its steps.
  const comparable = suitedMethods().map((method) => method.name).filter((each) => !["auto", "chain"].includes(each));
  return checkboxes(name, comparable, "With no box ticked, the usual few. Not resampling is always scored too.");
}

function showCurl() {
  const request = currentRequest();
  const command = curlCommand({
    url: new URL(`v1/${request.operation}`, location).href,
    file: state.file,
    pairs: request.pairs,
    resultName: makesTable(request.operation) && resultName(request, state.preview.input.format),
    needsKey: hasKey(),
  });
  if (command !== byId("curl").textContent) say("copy", "Copy");
  say("curl", command);
}
