// What the page does: read a file, run a request, and take up either again after a reload.

import { byId } from "./dom.js";
import { currentRequest, readingRequest } from "./request.js";
import { asText, discard, failure, follow, hasKey, patiently, send, submit, upload } from "./service.js";
import { state, update } from "./state.js";

// These name no column or class, so they suit the next file too.
const FOR_ANY_FILE = ["seed", "scale", "model", "output", "test_size", "effect", "provenance", "bundle"];

let inProgress = null; // aborts the work in hand

export function showError(error) {
  if (error.code === "unauthorized") {
    update({ keyNote: hasKey() ? "The service refused that key." : "It is kept in this tab only." });
    byId("key").focus();
  } else {
    update({ error: error.message });
    byId("error").focus();
  }
}

// Does one thing at a time, under the progress bar. A newer one takes the place of an older.
async function working(task) {
  inProgress?.abort();
  const own = (inProgress = new AbortController());
  const onProgress = (stage, share) => own.signal.aborted || update({ work: { stage, share } });
  update({ error: null, notice: null, work: { stage: "Starting" } });
  try {
    await task({ signal: own.signal, onProgress });
  } catch (error) {
    if (!own.signal.aborted) showError(error);
  } finally {
    if (inProgress === own) update({ work: null });
  }
}

const ticket = (request) => ({ ...request, key: crypto.getRandomValues(new Uint32Array(4)).join("") });

// Deleting a job that has not ended cancels it.
function drop(slot) {
  if (state[slot]?.id) discard(`v1/jobs/${state[slot].id}`);
  update({ [slot]: null });
}

function dropUnfinished() {
  if (!state.preview) drop("reading");
  if (!state.job) drop("running");
}

// Uploads the file if the service does not hold it: at first, and again once it has expired.
async function submitOnFile(request, work) {
  if (state.file.source) return submit(request, { source: state.file.name }, work);
  if (state.dataset) {
    try {
      return await submit(request, { dataset: state.dataset }, work);
    } catch (error) {
      if (error.code !== "unknown_dataset") throw error;
      work.signal.throwIfAborted();
      update({ dataset: null });
    }
  }
  if (!state.content) throw failure({ detail: "The service does not hold the file. Choose it again: your settings are kept." });
  update({ dataset: await upload(state.content, work) });
  return submit(request, { dataset: state.dataset }, work);
}

// Sees the job of the ticket in `slot` through, from wherever it has got to. It is null if it has expired.
async function finish(slot, work) {
  if (!state[slot].id) {
    const id = await submitOnFile(state[slot], work).catch((error) => {
      if (!work.signal.aborted && error.code !== "unauthorized") drop(slot);
      throw error;
    });
    if (work.signal.aborted) discard(`v1/jobs/${id}`);
    work.signal.throwIfAborted();
    update({ [slot]: { ...state[slot], id } });
  }
  const job = await follow(state[slot].id, work).catch((error) => (error.code === "unknown_job" ? null : Promise.reject(error)));
  if (job?.status === "succeeded") return job;
  drop(slot);
  if (job) throw failure(job.error ?? { detail: "The job was cancelled." });
  return null;
}

async function finishReading(work) {
  let job = state.reading && (await finish("reading", work));
  if (!job) {
    update({ reading: ticket(readingRequest()) });
    job = await finish("reading", work);
  }
  update({ preview: job.diagnostics });
}

async function finishRun(work) {
  const job = await finish("running", work);
  if (!job) return update({ notice: "The last result has expired. Run it again." });
  update({ job });
  byId("result-title").focus();
  await fetchReport(work);
}

// Fetched and handed to the frame, since a frame cannot send a key.
async function fetchReport(work) {
  work.onProgress("Drawing the report", 0);
  const path = `v1/jobs/${state.job.id}/report`;
  update({ report: await patiently(() => send(path, { signal: work.signal, read: asText }), work) });
}

export async function start() {
  const [{ methods }, spec] = await Promise.all([send("v1/methods"), send("openapi.json")]);
  const operation = `/v1/${state.operation}` in spec.paths ? state.operation : "resample/auto";
  update({ spec, methods, operation, keyNote: null });
  if (!state.file) return;
  working(async (work) => {
    await finishReading(work);
    if (state.running) await finishRun(work);
  });
}

export const open = (content) => content && begin({ name: content.name, size: content.size }, content);

export const openSource = (name) => begin({ name, source: true }, null);

function begin(file, content) {
  if (!state.spec) return;
  if (state.dataset) discard(`v1/datasets/${state.dataset}`);
  if (!state.job) drop("running");
  if (file.name !== state.file?.name) {
    const fields = Object.fromEntries(Object.entries(state.fields).filter(([name]) => FOR_ANY_FILE.includes(name)));
    update({ fields, methodFields: {} });
  }
  update({ file, content, dataset: null, running: null, job: null, report: null });
  read();
}

export function read() {
  update({ preview: null });
  dropUnfinished();
  working(async (work) => {
    await finishReading(work);
    byId("target").focus();
  });
}

export function run() {
  dropUnfinished();
  update({ running: ticket(currentRequest()), job: null, report: null });
  working(finishRun);
  byId("cancel").focus();
}

export const drawReport = () => working(fetchReport);

// Only what is unfinished is lost: a table that is ready stays on offer.
export function cancel() {
  inProgress.abort();
  dropUnfinished();
  update({ work: null, notice: state.job ? null : "Cancelled." });
  byId(state.job ? "download" : state.preview ? "run" : "choose").focus();
}
