// The panel's view of all the documents, in which a question's scope is chosen.

import { api } from "./api.js";
import { action, byId, debounced, el, fill, isolated, paged, prose, section } from "./dom.js";
import { library, libraryChanges, loadLibrary } from "./library.js";
import { openView } from "./panel.js";
import { choose, patternOf, scope, scopeChanges, setScope } from "./scope.js";
import { addFilesButton, uploadList } from "./uploads.js";
import { count, ownTitle } from "./words.js";

const PAGE = 50;

// These outlive the view, so that Back finds the list as it was left.
const search = el("input", { type: "search", dir: "auto", "aria-label": "Search the documents", placeholder: "Search names and titles" });
const found = el("div", {});
const dates = { since: dateInput("since"), until: dateInput("until") };
let latest = 0;

export const documentsView = { title: () => library.name || "Documents", content };

/** With the subject "skipped", it opens on the files that were not read. */
async function content(subject) {
  await loadLibrary();
  await showFound();
  if (subject === "skipped") found.querySelector(".skipped")?.setAttribute("open", "");
  return [
    library.max_upload_bytes && el("div.drop", {}, addFilesButton(), el("span.dim", {}, `or drop them here, up to ${library.max_upload_bytes / 2 ** 20} MB each`)),
    uploadList,
    el("p.dim", {}, "Tick files or folders, or set dates, to ask about those alone."),
    el("div.finding", {}, search, el("label", {}, "From", dates.since), el("label", {}, "Until", dates.until)),
    found,
  ];
}

async function showFound() {
  const [mine, words] = [++latest, search.value.trim()];
  const load = (offset) => api.documents({ search: words, offset, limit: PAGE });
  const first = await load(0);
  if (mine !== latest) return;
  const list = (selector, pick, render) => paged(selector, pick(first), (offset) => load(offset).then(pick), render);
  const folders = Object.entries(library.folders).filter(([name]) => name.toLowerCase().includes(words.toLowerCase()));
  const skipped = list("ul.plain", (page) => ({ items: page.skipped, total: page.skipped_total }), skippedRow);
  fill(
    found,
    first.skipped_total && el("details.skipped", {}, el("summary", {}, `${count(first.skipped_total, "file")} skipped or read in part`), skipped),
    section("Folders", folders.length && el("div.chips.folders", {}, folders.map(folderChip))),
    section(count(first.total, "document"), list("ul.plain.documents", (page) => ({ items: page.documents, total: page.total }), documentRow)),
  );
}

function tick(name) {
  const pattern = patternOf(name);
  const box = el("input", { type: "checkbox", value: pattern, "aria-label": `Ask about ${name}` });
  return Object.assign(box, { checked: scope.documents.includes(pattern), onchange: () => choose(pattern, box.checked) });
}

const folderChip = ([name, documents]) =>
  el("label.chip", {}, tick(`${name}/`), isolated(`${name}/`), el("small", {}, documents.toLocaleString("en")));

const skippedRow = ({ path, reason }) => [isolated(path), el("p.dim", {}, reason)];

function documentRow(info) {
  const [{ name, date }, title] = [info, ownTitle(info)];
  const upload = library.uploads.find((file) => name === file || name.startsWith(`${file}#`));
  const remove = async () => {
    if (!confirm(`Delete ${upload} from the folder and the index?`)) return;
    await api.remove(upload);
    choose(patternOf(name), false);
    search.focus();
    await loadLibrary();
  };
  return [
    el("label", {}, tick(name)),
    el("button.link", { onclick: () => openView("reader", name) }, isolated(name), title && prose("small", {}, title)),
    date && el("time.dim", { datetime: date }, date),
    upload && action("button.link.remove", "Remove", remove),
  ];
}

function dateInput(bound) {
  return el("input", { type: "date", max: "9999-12-31", onchange: ({ target }) => setScope({ [bound]: target.value || null }) });
}

const refresh = () => showFound().catch((error) => fill(found, el("p.error", {}, error.message)));

search.oninput = debounced(refresh);
libraryChanges.addEventListener("change", () => byId("panel").contains(found) && refresh());
scopeChanges.addEventListener("change", () => {
  for (const box of found.querySelectorAll("[type=checkbox]")) box.checked = scope.documents.includes(box.value);
  for (const [bound, input] of Object.entries(dates)) if (input !== document.activeElement) input.value = scope[bound] ?? "";
});
