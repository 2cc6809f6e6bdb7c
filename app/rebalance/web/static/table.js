// Draws what the service found in the file: its columns, and the chosen target.

import { byId, count, element, fill, option, quiet, say, show } from "./dom.js";
import { ROLES, setRole, targets, valuesOf } from "./request.js";
import { state } from "./state.js";

const MOST_COLUMNS = 300;
const MOST_CLASSES = 8;

export function showColumns() {
  const { preview } = state;
  show(preview, "columns-step");
  if (!preview) return;
  const shown = preview.columns.slice(0, MOST_COLUMNS);
  fill("column-names", [preview], () => shown.map((column) => option(column.name)));
  fill("columns", [preview], () => shown.map((column) => columnRow(column, preview.counted_rows)));
  const further = `The first ${shown.length} of ${count(preview.columns.length)}. Give the others a role under “How the file is read”.`;
  say("columns-note", shown.length < preview.columns.length && further);

  const chosen = targets();
  const roles = new Map(ROLES.flatMap((role) => valuesOf(role).map((column) => [column, role])));
  shown.forEach(({ name }, place) => {
    const row = byId("columns").rows[place];
    row.classList.toggle("target", chosen.includes(name));
    row.querySelector("select").value = roles.get(name) ?? "";
  });
}

function columnRow(column, rows) {
  const role = element("select", { ariaLabel: `The role of ${column.name}` }, option("", "automatic"));
  role.append(...ROLES.map((name) => option(name)));
  role.onchange = () => setRole(column.name, role.value);
  const share = (100 * column.missing) / rows;
  const examples = column.examples.join(", ");
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, column.name),
    element("td", { className: "quiet optional" }, column.type),
    element("td", { className: "quiet optional examples", title: examples }, examples),
    element("td", { className: "quiet number" }, share ? `${share < 0.1 ? "<0.1" : share.toFixed(1)}%` : "–"),
    element("td", {}, role, element("span", { className: "badge" }, "target")),
  );
}

export function showTarget() {
  const { preview } = state;
  if (!preview) return;
  const chosen = targets();
  fill("target", [preview], () => [option("", "Choose the target column"), ...targetGroups(preview.columns)]);
  byId("target").value = chosen[0] ?? "";
  const column = preview.columns.find(({ name }) => name === chosen[0]);
  fill("classes", [column], () => (column ? classBars(column, preview) : []));
}

function targetGroups(columns) {
  const choices = (fits) => columns.filter((column) => Boolean(column.classes) === fits).map(({ name }) => option(name));
  const groups = [
    element("optgroup", { label: "Columns with few values" }, ...choices(true)),
    element("optgroup", { label: "Other columns" }, ...choices(false)),
  ];
  return groups.filter((group) => group.firstChild);
}

function classBars(column, preview) {
  const classes = Object.entries(column.classes ?? {}).sort((a, b) => b[1] - a[1]);
  if (!classes.length) return [quiet("This column does not look like class labels.")];
  const ratio = count(Math.round((10 * classes[0][1]) / classes.at(-1)[1]) / 10);
  const sampled = preview.counted_rows < preview.rows ? `, in a sample of ${count(preview.counted_rows)} rows` : "";
  return [...bars(classes), quiet(`${classes.length} classes, ${ratio} : 1${sampled}`)];
}

// `counts` are [label, rows] pairs. Of many, the middle ones are left out.
function bars(counts) {
  const largest = Math.max(...counts.map(([, rows]) => rows));
  const made = counts.map(([label, rows]) => {
    const bar = element("span", { className: "bar" });
    bar.style.width = `${(100 * rows) / largest}%`;
    return element("div", { className: "class" }, element("span", {}, label), element("span", {}, bar), element("span", {}, count(rows)));
  });
  const between = made.length - MOST_CLASSES;
  if (between > 1) made.splice(MOST_CLASSES / 2, between, quiet(`${count(between)} more`));
  return made;
}
