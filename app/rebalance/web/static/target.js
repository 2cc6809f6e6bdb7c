// Draws the target: which columns it is, of what kind, and how its values are spread.

import { byId, count, element, fill, option, optionGroups, quiet, show } from "./dom.js";
import { checkboxes, field, sayWhichAreSet } from "./fields.js";
import { TARGET_FIELDS, fieldsOf, setFields, targetColumns, task } from "./request.js";
import { state } from "./state.js";

const MOST_BARS = 8;

export function showTarget() {
  const { preview } = state;
  if (!preview) return;
  const columns = targetColumns();
  fill("target", [preview], () => [option("", "None chosen"), ...targetGroups(preview.columns)]);
  byId("target").value = columns[0]?.name ?? "";
  fill("classes", [task(), columns.length, ...columns], () => (columns.length ? picture(columns) : []));
  fill("target-fields", [preview], () => targetFields(preview.columns));
  sayWhichAreSet("target-set", Object.keys(TARGET_FIELDS));
  for (const box of document.getElementsByName("by")) box.parentElement.hidden = !box.checked && columns.some(({ name }) => name === box.value);
  for (const [name, only] of Object.entries(TARGET_FIELDS)) if (only) show(only === task(), `place-of-${name}`);
}

// What was said of the last target's kind need not hold for this one.
export const chooseTarget = (name) => setFields({ target: name ? [name] : [], task: [], label_separator: [], positive: null });

function targetGroups(columns) {
  const groupOf = (column) => (column.labels ? "Tags" : column.classes ? "Classes" : column.histogram ? "Numbers" : "Other columns");
  const members = (label) => columns.filter((each) => groupOf(each) === label).map(({ name }) => option(name));
  return optionGroups(["Classes", "Numbers", "Tags", "Other columns"].map((label) => [label, members(label)]));
}

function targetFields(columns) {
  const schemas = fieldsOf("diagnose");
  const having = (fits) => columns.filter(({ classes }) => classes && fits(Object.keys(classes).length)).map(({ name }) => name);
  const yesOrNo = having((classes) => classes === 2);
  const several = checkboxes("target", yesOrNo, "Tick two or more yes/no columns for a target of several labels.", "Several labels");
  const own = (name) => (name === "by" ? checkboxes(name, having(() => true), schemas.by.description) : field(name, schemas[name]));
  return [...Object.keys(TARGET_FIELDS).map(own), ...(yesOrNo.length > 1 ? [several] : [])];
}

function picture(columns) {
  const [{ classes, labels, histogram }] = columns;
  if (columns.length > 1) return [quiet(`${count(columns.length)} labels: ${columns.map(({ name }) => name).join(", ")}`)];
  if (task() === "regression") return histogram ? histogramBars(histogram) : [quiet("This column does not look like numbers.")];
  if (task() === "multilabel") return labels ? countBars(labels, "labels") : [quiet("Its tags are counted when it is run.")];
  return classes ? countBars(classes, "classes") : [quiet("This column does not look like class labels.")];
}

function histogramBars({ low, high, counts }) {
  const columns = counts.map((rows) => {
    const bar = element("span", { title: `${count(rows)} rows` });
    bar.style.height = rows ? `max(2px, ${(100 * rows) / Math.max(...counts)}%)` : 0;
    return bar;
  });
  return [element("div", { className: "histogram" }, ...columns), quiet(`Numbers from ${low} to ${high}`)];
}

// Of many, the middle ones are left out.
function countBars(byLabel, noun) {
  const counts = Object.entries(byLabel).sort((a, b) => b[1] - a[1]);
  const [largest, smallest] = [counts[0][1], counts.at(-1)[1]];
  const bars = counts.map(([label, rows]) => {
    const bar = element("span", { className: "bar" });
    bar.style.width = `${(100 * rows) / largest}%`;
    return element("div", { className: "class" }, ...[label, bar, count(rows)].map((part) => element("span", {}, part)));
  });
  const between = bars.length - MOST_BARS;
  if (between > 1) bars.splice(MOST_BARS / 2, between, quiet(`${count(between)} more`));
  const { rows, counted_rows: counted } = state.preview;
  const sampled = counted < rows ? `, in a sample of ${count(counted)} rows` : "";
  return [...bars, quiet(`${counts.length} ${noun}, ${count(Math.round((10 * largest) / smallest) / 10)} : 1${sampled}`)];
}
