// Draws progress, errors and warnings.

import { byId, fill, say, show } from "./dom.js";
import { withRemedies } from "./remedies.js";
import { targets } from "./request.js";
import { state } from "./state.js";

const STAGES = { read: "Reading", resample: "Resampling", write: "Writing", compare: "Comparing" };

export function showMessages() {
  const { work, error, notice, file, preview, job, operation } = state;
  show(!file && !error, "welcome");
  say("notice", notice);
  show(error, "error");
  fill("error", [error, preview, operation], () => (error ? withRemedies(error) : []));

  // The reading's warnings were found with the target that it had. A result has its own.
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
