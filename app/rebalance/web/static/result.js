// Draws a finished job: what to do next, its download and its report.

import { byId, count, element, fill, saveAs, say, show } from "./dom.js";
import { currentRequest, isSame, makesTable, reportName, resultName } from "./request.js";
import { hasKey, send } from "./service.js";
import { state } from "./state.js";

const LARGEST_HELD_BYTES = 2 ** 28;

const nameOfResult = () => resultName(state.running, state.job.diagnostics.input.format);

export function showResult() {
  const { job, running, report, preview, work } = state;
  show(job && preview, "result");
  if (!job || !preview) return;
  const { rows, recommendation, effect, details } = job.diagnostics;
  const isTable = makesTable(running.operation);
  const isOld = !isSame(running, currentRequest());
  const chosen = details?.winner?.title;
  const verdict = chosen === "none" ? "Best left as it is: " : chosen ? `${chosen} is recommended: ` : "";
  say("result-title", isTable ? `${verdict}${count(rows.output)} rows are ready` : "Done");
  show(isOld, "old");
  byId("result").classList.toggle("old", isOld);
  say("download", `Download ${nameOfResult().split(".").at(-1).toUpperCase()}`);
  byId("download").classList.toggle("primary", isTable && !isOld);
  // Leaving the table alone, or moving the threshold, is no method to set up.
  const isMethod = state.methods.some(({ name }) => name === recommendation?.method);
  say("use-recommended", isMethod && `Set up ${recommendation.method}`);
  show(isTable && !effect && !chosen && !isOld, "measure");
  show(!report && !work, "draw-report");
  show(report, "report-place", "save-report");
  fill("report-place", [report], () => (report ? [frameOf(report)] : []));
}

// Without allow-scripts nothing in the frame can run. The page only measures its height.
function frameOf(html) {
  const frame = element("iframe", { id: "report", title: "The report", sandbox: "allow-same-origin", srcdoc: html });
  frame.onload = () => {
    const { body } = frame.contentDocument;
    new ResizeObserver(() => (frame.style.height = `${body.offsetHeight + 1}px`)).observe(body);
  };
  return frame;
}

export async function download() {
  const name = nameOfResult();
  saveAs(name, await send(`v1/jobs/${state.job.id}/result`, { read: linkOrContent }));
}

// A plain link streams to the disk, but cannot carry a key.
async function linkOrContent(response) {
  if (hasKey() || response.headers.get("content-length") <= LARGEST_HELD_BYTES) return response.blob();
  response.body.cancel();
  return response.url;
}

export const saveReport = () => saveAs(reportName(), new Blob([state.report], { type: "text/html" }));
