// Calls to the service. Paths are relative, so that the page also works behind a proxy's prefix.

const POLL_SECONDS = 0.4;
const RETRY_SECONDS = 1;
// A full queue, a restart, or a proxy that has lost the service for the moment.
const PASSING_STATUSES = [408, 429, 502, 503, 504];

const key = () => sessionStorage.getItem("key");

export const hasKey = () => Boolean(key());

export const useKey = (given) => sessionStorage.setItem("key", given.trim());

const authorization = () => (hasKey() ? { Authorization: `Bearer ${key()}` } : {});
export const failure = ({ detail, code }, isPassing = false) => Object.assign(new Error(detail), { code, isPassing });
const unreachable = () => failure({ detail: "The service did not answer." }, true);

function refusal(status, text) {
  const [detail, isPassing] = [`The service answered with status ${status}.`, PASSING_STATUSES.includes(status)];
  try {
    return failure({ detail, ...JSON.parse(text) }, isPassing);
  } catch {
    return failure({ detail }, isPassing || status >= 500);
  }
}

// `read` takes the answer's body, since a connection can break in the middle of that too.
export async function send(path, { headers, read = (response) => response.json(), ...options } = {}) {
  const lost = (error) => Promise.reject(error.name === "AbortError" ? error : unreachable());
  const response = await fetch(path, { ...options, headers: { ...authorization(), ...headers } }).catch(lost);
  if (!response.ok) throw refusal(response.status, await response.text().catch(lost));
  return read(response).catch(lost);
}

export const asText = (response) => response.text();

// A job outlives a lost connection and a restart of the service, so these are waited out until the user cancels.
export async function patiently(call, { signal, onProgress }) {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      if (!error.isPassing) throw error;
      onProgress?.(`${error.message} Still trying.`, 0);
      await new Promise((resume) => setTimeout(resume, 1000 * RETRY_SECONDS));
    }
  }
}

// Whatever this fails to delete expires by itself.
export const discard = (path) => patiently(() => send(path, { method: "DELETE", read: asText }), {}).catch(() => {});

function form(pairs) {
  const body = new FormData();
  for (const [name, value] of pairs) body.append(name, value);
  return body;
}

// XMLHttpRequest, since fetch does not tell how far an upload has come.
export function upload(file, { signal, onProgress }) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", "v1/datasets");
    for (const [name, value] of Object.entries(authorization())) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onProgress("Uploading", event.loaded / event.total);
    request.onload = () =>
      request.status === 201
        ? resolve(JSON.parse(request.responseText).id)
        : reject(refusal(request.status, request.responseText));
    request.onerror = () => reject(unreachable());
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());
    request.send(form([["file", file]]));
  });
}

// The ticket's key makes it safe to send again. It is not aborted, since the job's id is needed to cancel the job.
export async function submit({ operation, pairs, key }, input, work) {
  const headers = { Prefer: "respond-async", "Idempotency-Key": `${key}-${input.dataset ?? "source"}` };
  const body = form([...Object.entries(input), ...pairs]);
  return (await patiently(() => send(`v1/${operation}`, { method: "POST", body, headers }), work)).id;
}

// Resolves with the job once it has ended.
export async function follow(id, work) {
  for (;;) {
    const job = await patiently(() => send(`v1/jobs/${id}?wait=${POLL_SECONDS}`, { signal: work.signal }), work);
    if (job.status !== "queued" && job.status !== "running") return job;
    work.onProgress(job.status === "queued" ? `Number ${job.queue_position ?? 1} in the queue` : job.stage, job.progress);
  }
}
