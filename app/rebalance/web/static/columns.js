// Draws the columns that the service found in the file, each with its role.

import { byId, count, element, fill, option, say, show } from "./dom.js";
import { ROLES, setRole, targets, valuesOf } from "./request.js";
import { state } from "./state.js";

const MOST_COLUMNS = 300;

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
    row.querySelector(".reason").hidden = roles.has(name) || chosen.includes(name);
    row.querySelector("select").value = roles.get(name) ?? "";
  });
}

function columnRow(column, rows) {
  const found = column.role && column.role !== "target" ? `auto: ${column.role}` : "automatic";
  const role = element("select", { ariaLabel: `The role of ${column.name}` }, option("", found));
  role.append(...ROLES.map((name) => option(name)));
  role.onchange = () => setRole(column.name, role.value);
  const share = (100 * column.missing) / rows;
  const examples = column.examples.join(", ");
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, column.name),
    element("td", { className: "quiet optional type" }, column.type),
    element("td", { className: "quiet optional examples", title: examples }, examples),
    element("td", { className: "quiet optional number" }, share ? `${share < 0.1 ? "<0.1" : share.toFixed(1)}%` : "–"),
    element("td", {}, role, element("small", { className: "reason" }, column.reason ?? ""), element("span", { className: "badge" }, "target")),
  );
}
