// Adding files, one after another, each with a line that says how far it has come.

import { api } from "./api.js";
import { announce, el, fill, isolated, report } from "./dom.js";
import { library, loadLibrary } from "./library.js";
import { openView } from "./panel.js";
import { count } from "./words.js";

const POLL = 500; // Milliseconds.
const LEFT = "The page was closed or reloaded before it was done. Add it again if it is not in the list.";

const lines = el("ul.plain.uploads", { "aria-label": "Uploads" });
const unsent = new Set(); // Names. A browser forgets the files themselves with the page.

let queue = Promise.resolve();
let waiting = 0;
let folder = null; // Where this user has several to write to.

/** For the top of the list of documents. */
export function uploadControls() {
  const hint = el("span.dim", {}, `or drop them here, up to ${library.max_upload_bytes / 2 ** 20} MB each`);
  const folders = library.upload_folders ?? [];
  const option = (name) => el("option", { value: name, selected: name === folder && "" }, name);
  const choice = folders.length > 1 && el("label", {}, "To ", el("select", { onchange: ({ target }) => (folder = target.value) }, folders.map(option)));
  return [library.max_upload_bytes && el("div.drop", {}, addFilesButton(), hint, choice), el("div.uploading", {})];
}

/** Only once the list is on the screen: one that was overtaken while it loaded must not take the lines. */
export const showUploads = () => document.querySelector(".uploading")?.append(lines);

/** Name the files that were still waiting when the page was last left. */
export function reportUnsent() {
  const names = JSON.parse(sessionStorage.unsent ?? "[]");
  sessionStorage.removeItem("unsent");
  for (const name of names) newLine(name)("failed", LEFT);
  if (names.length && !lines.isConnected) openView("documents");
}

function noteUnsent({ name }, isUnsent) {
  isUnsent ? unsent.add(name) : unsent.delete(name);
  sessionStorage.unsent = JSON.stringify([...unsent]);
}

function countWaiting(change) {
  waiting += change;
  window.onbeforeunload = waiting ? (event) => event.preventDefault() : null;
}

/** Returns a function that sets what the line says. */
function newLine(name) {
  const line = lines.appendChild(el("li", {}));
  const dismiss = () => {
    const next = line.nextElementSibling?.querySelector(".dismiss") ?? document.querySelector(".drop button");
    line.remove();
    next?.focus();
  };
  return (state, ...content) => {
    const said = el("span", {}, content);
    const button = state !== "working" && el("button.quiet.dismiss", { "aria-label": `Dismiss ${name}`, onclick: dismiss }, "✕");
    fill(line, el("div", {}, el("b", {}, isolated(name)), " ", said), button).dataset.state = state;
    if (state !== "working") announce(`${name}: ${said.textContent}`);
  };
}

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
    if (!library.max_upload_bytes) return report(new Error("You cannot add files here. That takes --allow-uploads, and a folder that you may write to."));
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const folders = items.map((item) => item.webkitGetAsEntry()).filter((entry) => entry?.isDirectory);
    addFiles(items.map((item) => item.getAsFile()), folders.map((folder) => folder.name));
  };
}

function addFiles(files, folderNames = []) {
  if (!lines.isConnected) openView("documents");
  for (const file of files) {
    const say = newLine(file.name);
    if (folderNames.includes(file.name)) say("failed", "It is a folder. Drop its files instead.");
    else if (file.size > library.max_upload_bytes) say("failed", `It is larger than ${library.max_upload_bytes / 2 ** 20} MB. Split it.`);
    else enqueue(file, say, folder ?? library.upload_folders?.[0], false);
  }
}

function enqueue(file, say, folder, replace) {
  say("working", "Waiting…");
  noteUnsent(file, true);
  countWaiting(1);
  queue = queue.then(() => send(file, say, folder, replace));
}

async function send(file, say, folder, replace) {
  const form = new FormData();
  form.append("file", file);
  form.append("replace", replace);
  if (folder) form.append("folder", folder);
  say("working", "Sending…");
  let isSending = true;
  const poll = setInterval(async () => {
    const now = await api.indexing().catch(() => null);
    if (now && isSending) say("working", `${now.stage}… `, el("progress", { max: now.total, value: now.done || null }));
  }, POLL);
  try {
    const { documents, problems } = await api.upload(form).finally(() => {
      isSending = false;
      countWaiting(-1);
    });
    noteUnsent(file, false);
    await loadLibrary();
    say("done", documents > 1 ? `Indexed as ${count(documents, "document")}. ` : "Indexed. ", problems.join(" "));
  } catch (error) {
    // A request that the page's leaving cut off has no status, and stays noted.
    if (error.status) noteUnsent(file, false);
    await loadLibrary().catch(() => {});
    const path = `/${folder ?? ""}/${file.name}`.replace(/\/+/g, "/");
    const mayReplace = error.status === 409 && !replace && library.uploads.some((name) => `/${name}`.endsWith(path));
    say("failed", error.message, " ", mayReplace && el("button.link", { onclick: () => enqueue(file, say, folder, true) }, "Replace"));
  } finally {
    clearInterval(poll);
  }
}
