// Joins the page: the views to the state, and each control to what it does.

import { showColumns } from "./columns.js";
import { byId, say } from "./dom.js";
import { showValues, takeValue } from "./fields.js";
import { showFile, showMethod } from "./forms.js";
import { showMessages } from "./messages.js";
import { setFields, setMethod } from "./request.js";
import { download, saveReport, showResult } from "./result.js";
import { send, useKey } from "./service.js";
import { onUpdate, state, update } from "./state.js";
import { cancel, drawReport, open, openSource, read, run, showError, start } from "./steps.js";
import { chooseTarget, showTarget } from "./target.js";

onUpdate(showFile, showTarget, showMethod, showColumns, showValues, showResult, showMessages);

function on(id, type, handle) {
  byId(id).addEventListener(type, async (event) => {
    if (type === "submit") event.preventDefault();
    try {
      await handle(event);
    } catch (error) {
      showError(error);
    }
  });
}

on("key-form", "submit", async () => {
  useKey(byId("key").value);
  await start();
  byId("choose").focus();
});
on("choose", "click", () => byId("file").click());
on("file", "change", ({ target }) => {
  open(target.files[0]);
  target.value = ""; // So that the same file can be chosen again.
});
on("sample", "click", async () => open(new File([await send("static/churn.csv", { read: (answer) => answer.blob() })], "churn.csv")));
on("source-form", "submit", () => openSource(byId("source").value.trim()));

for (const id of ["reading-form", "request"]) on(id, "input", ({ target }) => target.name && takeValue(target));
on("reading-form", "submit", read);
on("target", "change", ({ target }) => chooseTarget(target.value));
on("method", "change", ({ target }) => update({ operation: target.value }));
on("request", "submit", run);
on("recommend", "click", () => {
  update({ operation: "resample/auto" });
  byId("request").requestSubmit();
});
on("cancel", "click", cancel);

on("use-recommended", "click", () => {
  setMethod(state.job.diagnostics.recommendation);
  setFields({ effect: ["true"] });
  byId("run").focus();
});
on("measure", "click", () => {
  setFields({ effect: ["true"] });
  run();
});
on("download", "click", download);
on("draw-report", "click", drawReport);
on("save-report", "click", saveReport);
on("copy", "click", async () => {
  try {
    await navigator.clipboard.writeText(byId("curl").textContent);
    say("copy", "Copied");
  } catch {
    // Over plain HTTP, only localhost may use the clipboard.
    getSelection().selectAllChildren(byId("curl"));
    say("copy", document.execCommand("copy") ? "Copied" : "Press Ctrl+C");
  }
});

// The whole window takes a drop, since a near miss would make the browser leave the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") open(event.dataTransfer.files[0]);
  });
}

start().catch(showError);
