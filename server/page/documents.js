// The panel's view of all the documents, in which a question's scope is chosen.

import { api } from "./api.js";
import { action, debounced, el, fill, isolated, keepingFocus, poll, prose, section } from "./dom.js";
import { library, libraryChanges, loadLibrary } from "./library.js";
import { openView } from "./panel.js";
import { choose, patternOf, scope, scopeChanges, setScope } from "./scope.js";
import { showUploads, uploadControls } from "./uploads.js";
import { count, ownTitle } from "./words.js";

const PAGE = 50;
const POLL = 3000; // Milliseconds. The folder may be watched, or added to by someone else.

export const documentsView = { title: () => library.name || "Documents", content, shown: showUploads, shownAgain: () => (showScope(), showUploads()) };

/** With the subject "skipped", it opens on the files that were not read. */
async function content(subject) {
  const search = el("input", { type: "search", dir: "auto", "aria-label": "Search the documents", placeholder: "Search names and titles" });
  const found = el("div.found", {});
  const skipped = el("details.skipped", { open: subject === "skipped" && "" });
  let [pages, latest, drawn] = [1, 0, ""];

  async function refresh() {
    const [mine, words] = [++latest, search.value.trim()];
    const load = (_, number) => api.documents({ search: words, offset: number * PAGE, limit: PAGE });
    const [, ...listed] = await Promise.all([loadLibrary(), ...Array.from({ length: pages }, load)]);
    const now = JSON.stringify([listed, library, words]);
    if (mine !== latest || now === drawn) return;
    drawn = now;
    keepingFocus(() => draw(listed, words));
  }

  function draw(listed, words) {
    const { total, skipped_total } = listed[0];
    const [documents, files] = [listed.flatMap((page) => page.documents), listed.flatMap((page) => page.skipped)];
    const folders = foldersFor(documents, words);
    const summary = el("summary", { "data-key": "skipped" }, `${count(skipped_total, "file")} skipped or read in part`);
    fill(
      found,
      skipped_total && fill(skipped, summary, el("ul.plain", {}, files.map(skippedRow)), more("skipped", skipped_total - files.length)),
      section("Folders", folders.length && el("div.chips.folders", {}, folders.map(folderChip))),
      section(count(total, "document"), [el("ul.plain.documents", {}, documents.map(documentRows)), more("documents", total - documents.length)]),
    );
  }

  function more(list, left) {
    const button = action("button.link.more", `Show more (${left.toLocaleString("en")} left)`, () => (pages++, refresh()));
    button.dataset.key = `more ${list}`;
    return left > 0 && button;
  }

  search.oninput = debounced(() => {
    pages = 1;
    refresh().catch((error) => fill(found, el("p.error", {}, error.message), (drawn = "")));
  });
  await refresh();
  found.refresh = refresh;
  return [
    uploadControls(),
    el("p.dim", {}, "Tick files or folders, or set dates, to ask about those alone."),
    el("div.finding", {}, search, el("label", {}, "From", dateInput("since")), el("label", {}, "Until", dateInput("until"))),
    found,
  ];
}

/** The server names the largest folders. Any other is found by the documents that are listed in it. */
function foldersFor(documents, words) {
  const above = (info) => [...fileOf(info).matchAll(/\//g)].map(({ index }) => info.name.slice(0, index));
  const names = new Set([...Object.keys(library.folders), ...documents.flatMap(above)]);
  const wanted = words.toLowerCase().split(/\s+/);
  return [...names].filter((name) => name && wanted.every((word) => `${name}/`.toLowerCase().includes(word))).sort();
}

/** A row of a table, or a message of a mailbox, is named FILE#ID. */
function fileOf({ name, kind }) {
  const at = name.toLowerCase().indexOf(`.${kind}#`);
  return at < 0 ? name : name.slice(0, at + kind.length + 1);
}

function tick(name) {
  const pattern = patternOf(name);
  const box = el("input", { type: "checkbox", value: pattern, "aria-label": `Ask about ${name}`, "data-key": `tick ${name}` });
  return Object.assign(box, { checked: scope.documents.includes(pattern), onchange: () => choose(pattern, box.checked) });
}

const folderChip = (name) =>
  el("label.chip", {}, tick(`${name}/`), isolated(`${name}/`), Object.hasOwn(library.folders, name) && el("small", {}, library.folders[name].toLocaleString("en")));

const skippedRow = ({ path, reason }) => el("li", {}, isolated(path), el("p.dim", {}, reason));

/** A file of rows has a line of its own above them, so that it can be ticked as one. */
function documentRows(info, at, all) {
  const file = fileOf(info);
  if (file === info.name) return row("li", info.name, ownTitle(info), info.date);
  const isFirst = at === 0 || fileOf(all[at - 1]) !== file;
  return [isFirst && row("li", file, "The whole file"), row("li.part", info.name, ownTitle(info), info.date)];
}

function row(selector, name, about, date) {
  const remove = async () => {
    if (!confirm(`Delete ${name} from the folder and the index?`)) return;
    await api.remove(name);
    choose(patternOf(name), false);
    document.querySelector(".finding input")?.focus();
    await loadLibrary();
  };
  return el(
    selector,
    {},
    el("label", {}, tick(name)),
    el("button.link", { onclick: () => openView("reader", { name }), "data-key": `read ${name}` }, isolated(name), about && prose("small", {}, about)),
    date && el("time.dim", { datetime: date }, date),
    library.uploads.includes(name) && action("button.link.remove", "Remove", remove),
  );
}

const dateInput = (bound) =>
  el("input", { type: "date", name: bound, value: scope[bound], max: "9999-12-31", onchange: ({ target }) => setScope({ [bound]: target.value || null }) });

const refreshOpenList = () => document.querySelector(".found")?.refresh();

function showScope() {
  for (const box of document.querySelectorAll(".found [type=checkbox]")) box.checked = scope.documents.includes(box.value);
  for (const input of document.querySelectorAll(".finding [type=date]:not(:focus)")) input.value = scope[input.name] ?? "";
}

poll(refreshOpenList, POLL);
libraryChanges.addEventListener("change", () => refreshOpenList()?.catch(() => {}));
scopeChanges.addEventListener("change", showScope);
