// Draws a finished job: what to do next, its download and its report.

import { byId, count, element, fill, saveAs, say, show } from "./dom.js";
import { withRemedies } from "./remedies.js";
import { chosenOperation, currentRequest, isMethod, isSame, makesTable, reportName, resultName } from "./request.js";
import { hasKey, send } from "./service.js";
import { state } from "./state.js";

const LARGEST_HELD_BYTES = 2 ** 28;
const TITLES = { compare: "The comparison is ready", diagnose: "The diagnosis is ready", threshold: "The threshold is found" };

const nameOfResult = () => resultName(state.running, state.job.diagnostics.input.format);

export function showResult() {
  const { job, running, report, preview, work } = state;
  show(job && preview, "result");
  if (!job || !preview) return;
  const { recommendation, effect, details, destination, warnings, advice = [] } = job.diagnostics;
  const isOld = !isSame(running, currentRequest());
  say("result-title", TITLES[running.operation] ?? tableTitle(job.diagnostics));
  show(isOld, "old");
  byId("result").classList.toggle("old", isOld);
  say("download", `Download ${nameOfResult().split(".").at(-1).toUpperCase()}`);
  byId("download").classList.toggle("primary", makesTable(running.operation) && !destination && !isOld);
  // Leaving the table alone, or moving the threshold, is no method to set up.
  const canSetUp = state.methods.some(({ name }) => name === recommendation?.method);
  say("use-recommended", canSetUp && `Set up ${recommendation.method}`);
  show(isMethod(running.operation) && !effect && !details.winner && !destination && !isOld, "measure");
  // One of the two is always there, or the buttons beside it would move under a click as the report arrives.
  show(!report && !work, "draw-report");
  show(report || work, "save-report");
  byId("save-report").disabled = !report;
  show(report, "report-place");
  fill("report-place", [report], () => (report ? [frameOf(report)] : []));

  // The report has these too, but nothing in it can be pressed.
  const messages = [...warnings.map(({ message }) => message), ...advice];
  fill("follow-up-messages", [job, preview, chosenOperation()], () =>
    messages.map(withRemedies).filter(([, buttons]) => buttons.firstChild).flat(),
  );
  const offered = byId("follow-up-messages").children.length / 2;
  say("follow-up-title", `Act on ${offered} note${offered > 1 ? "s" : ""}`);
  show(offered, "follow-up");
}

function tableTitle({ rows, details, destination }) {
  const chosen = details?.winner?.title;
  const verdict = chosen === "none" ? "Best left as it is: " : chosen ? `${chosen} is recommended: ` : "";
  return `${verdict}${count(rows.output)} rows are ${destination ? `in ${destination}` : "ready"}`;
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
