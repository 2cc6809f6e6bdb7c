// All that the page knows. The views only draw it, and every change goes through `update`.

// This part survives a reload. The service holds the rest, under the ids that are named here.
const KEPT = {
  file: null, // { name, size } of an upload, or { name, source: true }
  dataset: null, // the id under which the service holds the file
  operation: "resample/smote",
  fields: {}, // by name, a list of texts
  methodFields: {}, // by operation, the fields that are its own
  reading: null, // the ticket of the job that reads the file: { operation, pairs, key, id }
  running: null, // the ticket of the last run
};

export const state = {
  ...KEPT,
  ...JSON.parse(sessionStorage.getItem("state")),
  content: null, // the File, to upload again if its dataset expires
  spec: null,
  methods: null,
  keyNote: null, // set while the page asks for a key
  preview: null,
  job: null, // the last run, once it has succeeded
  report: null,
  work: null, // { stage, share }
  error: null,
  notice: null,
};

const views = [];

export const onUpdate = (...added) => views.push(...added);

export function update(changes) {
  Object.assign(state, changes);
  sessionStorage.setItem("state", JSON.stringify(Object.fromEntries(Object.keys(KEPT).map((name) => [name, state[name]]))));
  for (const view of views) view();
}
