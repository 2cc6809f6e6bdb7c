// Draws progress, errors and warnings. Beside a message, a button leads to each field that it names.

import { byId, element, fill, say, show } from "./dom.js";
import { controlOf, goTo } from "./fields.js";
import { targets } from "./request.js";
import { state } from "./state.js";

const STAGES = { read: "Reading", resample: "Resampling", write: "Writing", compare: "Comparing" };
// A field is named as in "name it in missing", "or ignore", "send group=none", "'ratio'" or "skip_rules".
const NAMED_FIELD = /(?<=\b(?:in|or|[Gg]ive|[Ss]end|[Ss]et|[Ll]ower|[Rr]aise) |field ')[a-z_]+|\b[a-z_]+(?==)|\b[a-z]+_[a-z_]+/g;

export function showMessages() {
  const { work, error, notice, file, preview, job, operation } = state;
  show(!file && !error, "welcome");
  say("notice", notice);
  show(error, "error");
  fill("error", [error, preview, operation], () => (error ? withRemedies(error) : []));

  // The reading's warnings were found with the target that it had. A result's own are in its report.
  const applies = preview && !job && targets().join() === (preview.likely_target ?? "");
  const warnings = applies ? preview.warnings : [];
  show(warnings.length, "warnings");
  fill("warnings", [preview, applies, operation], () => warnings.flatMap(({ message }) => withRemedies(message)));

  show(work, "working");
  if (!work) return;
  say("doing", STAGES[work.stage] ?? (/^[A-Z]/.test(work.stage ?? "") ? work.stage : "Working"));
  if (work.share) byId("progress").value = work.share;
  else byId("progress").removeAttribute("value");
}

function withRemedies(message) {
  const isOnPage = (name) => controlOf(name)?.closest("[hidden]") === null;
  const names = [...new Set(message.match(NAMED_FIELD))].filter(isOnPage);
  const buttons = names.map((name) => element("button", { type: "button", onclick: () => goTo(name) }, `Set ${name}`));
  return [element("p", {}, message), element("div", { className: "row remedies" }, ...buttons)];
}
