// Starts the page, and ties its parts together.

import { api } from "./api.js";
import { cellView } from "./cells.js";
import { chosenWorkflow, offerWorkflows, question, showControls } from "./composer.js";
import { ask, openThread, stop } from "./conversation.js";
import { correctionsView } from "./corrections.js";
import { documentsView } from "./documents.js";
import { byId, el, fill, isolated, report } from "./dom.js";
import { entityView } from "./entity.js";
import { followAddress } from "./explorer.js";
import { showAs } from "./history.js";
import { library, libraryChanges, loadLibrary } from "./library.js";
import { remark } from "./links.js";
import { openView, setViews } from "./panel.js";
import { passageView } from "./passage.js";
import { readerView } from "./reader.js";
import { acceptDrops, addFilesButton, reportUnsent } from "./uploads.js";
import { count } from "./words.js";

const SUGGESTION = "What are the main themes in these documents?";

let notices = [];
let starting = null;

/** Done once. After a failure, such as a token that was not given, whatever needs the server tries again. */
function start() {
  starting ??= api.workflows().then(async (served) => {
    notices = served.notices;
    byId("model").textContent = served.model ? `model: ${served.model}` : "no model: answers are quotations";
    offerWorkflows(served);
    showAs(await api.me().catch(() => null));
    const failure = await loadLibrary().catch((error) => error); // Past runs can be read without the index.
    setViews({ passage: passageView, entity: entityView, documents: documentsView, reader: readerView, cell: cellView, corrections: correctionsView });
    showWelcome();
    followAddress();
    openThread();
    report(failure);
    reportUnsent();
  });
  return starting.catch((error) => {
    starting = null;
    throw error;
  });
}

/** Do something that needs the server. */
const started = (work = () => {}) =>
  start().then(work, (error) => {
    report(error, error.status !== 401 && el("button", { type: "button", onclick: () => started() }, "Try again"));
  });

function showWelcome() {
  const { name, description, searches } = chosenWorkflow();
  const browse = el("button.link", { onclick: () => openView("documents") }, count(library.documents ?? 0, "document"));
  let content = [
    el("h1", {}, "Ask your documents"),
    library.documents && el("p.lead", {}, browse, library.name && [" in ", el("b", {}, isolated(library.name))]),
    el("p.dim", {}, "Each answer cites its passages and shows how the crew found them."),
    el("button.chip", { onclick: () => ask(SUGGESTION) }, SUGGESTION),
  ];
  if (!searches) {
    content = [el("h1", {}, isolated(name)), el("p.dim", {}, description || "Give this crew a task, and follow its steps.")];
  } else if (library.documents === 0) {
    content = [
      el("h1", {}, "No documents yet"),
      el("p.dim", {}, library.max_upload_bytes ? "Drop files here to add them to " : "Put some files in ", el("b", {}, isolated(library.name)), "."),
      addFilesButton(),
    ];
  }
  fill(byId("welcome"), content, notices.map((line) => el("p.note", {}, remark(line))));
}

libraryChanges.addEventListener("change", () => {
  const name = library.name && el("b", {}, isolated(library.name));
  fill(byId("library"), name, el("span", {}, count(library.documents ?? 0, "document"))).hidden = library.documents === null;
  showWelcome();
  showControls();
});

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  started(() => ask(question.value));
};
byId("stop").onclick = stop;
byId("library").onclick = byId("narrow").onclick = () => openView("documents");
byId("workflow").onchange = () => (showWelcome(), showControls());
byId("theme").onclick = () => {
  const dark = (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  document.documentElement.style.colorScheme = localStorage.theme = dark ? "light" : "dark";
};
window.onhashchange = () => (chosenWorkflow().name ? (followAddress(), openThread()) : started());
// The folder may have changed while its owner was in another window.
window.onfocus = () => library.documents !== null && loadLibrary().catch(() => {});

document.documentElement.style.colorScheme = localStorage.theme ?? "";
acceptDrops();
started();
