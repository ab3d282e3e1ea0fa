// Adding files, one after another, each with a line that says how far it has come.

import { api } from "./api.js";
import { announce, el, fill, isolated, report } from "./dom.js";
import { library, loadLibrary } from "./library.js";
import { openView } from "./panel.js";
import { count } from "./words.js";

const POLL = 500; // Milliseconds.

export const uploadList = el("ul.plain.uploads", { "aria-label": "Uploads" });

let queue = Promise.resolve();

export function addFilesButton() {
  if (!library.max_upload_bytes) return null;
  const input = el("input", { type: "file", multiple: "", hidden: "" });
  input.onchange = () => {
    addFiles([...input.files]);
    input.value = "";
  };
  return [el("button.primary", { onclick: () => input.click() }, "Add files"), input];
}

/** A file may be dropped anywhere. Left to itself, the browser would leave the page to open it. */
export function acceptDrops() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  const showTarget = (on) => document.body.classList.toggle("dropping", on && Boolean(library.max_upload_bytes));
  document.ondragover = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    showTarget(true);
  };
  document.ondragleave = () => showTarget(false);
  document.ondrop = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    showTarget(false);
    if (!library.max_upload_bytes) return report(new Error("This server takes no files. Start it with --allow-uploads."));
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const folders = items.map((item) => item.webkitGetAsEntry()).filter((entry) => entry?.isDirectory);
    addFiles(items.map((item) => item.getAsFile()), folders.map((folder) => folder.name));
  };
}

function addFiles(files, folderNames = []) {
  if (!uploadList.isConnected) openView("documents");
  for (const file of files) {
    const row = uploadList.appendChild(el("li", {}));
    const say = (state, ...content) => {
      fill(row, el("b", {}, isolated(file.name)), el("span", {}, content)).dataset.state = state;
      if (state !== "working") announce(row.innerText);
    };
    if (folderNames.includes(file.name)) say("failed", "It is a folder. Drop its files instead.");
    else if (file.size > library.max_upload_bytes) say("failed", `It is larger than ${library.max_upload_bytes / 2 ** 20} MB. Split it.`);
    else enqueue(file, say, false);
  }
}

function enqueue(file, say, replace) {
  say("working", "Waiting…");
  queue = queue.then(() => send(file, say, replace));
}

async function send(file, say, replace) {
  const form = new FormData();
  form.append("file", file);
  form.append("replace", replace);
  say("working", "Sending…");
  let isSending = true;
  const poll = setInterval(async () => {
    const now = await api.indexing().catch(() => null);
    if (now && isSending) say("working", `${now.stage}… `, el("progress", { max: now.total, value: now.done || null }));
  }, POLL);
  try {
    const { documents, problems } = await api.upload(form).finally(() => (isSending = false));
    await loadLibrary();
    say("done", documents > 1 ? `Indexed as ${count(documents, "document")}. ` : "Indexed. ", problems.join(" "));
  } catch (error) {
    const mayReplace = error.status === 409 && !replace;
    say("failed", error.message, " ", mayReplace && el("button.link", { onclick: () => enqueue(file, say, true) }, "Replace"));
  } finally {
    clearInterval(poll);
  }
}
