// The explorer, at #explore or #explore=NAME: a map of the entities in scope, and a list that says the same.

import { api } from "./api.js";
import { graphChanges } from "./corrections.js";
import { announce, byId, debounced, el, fill, isolated, keepingFocus, poll } from "./dom.js";
import { library, libraryChanges } from "./library.js";
import { communityList, entityList, neighbourhood, pathSteps } from "./listings.js";
import { MapCanvas } from "./map.js";
import { hasRoomForPanel, openView } from "./panel.js";
import { partsOf, scope, scopeChanges, setScope } from "./scope.js";
import { count, spoken } from "./words.js";

const DRAWN = 1200; // Entities at once, however many there are.
const NEIGHBOURS = 40; // At first, and for each "Show more".
const MOST_EXPANDED = 20;
const POLL = 2000; // Milliseconds, while the entity model is at work.

const root = byId("explorer");
const map = new MapCanvas({ onpick: pick, onmove: debounced(() => loadView(), 120) });
const search = el("input", { type: "search", dir: "auto", maxlength: 500, "aria-label": "Find an entity", oninput: debounced(find) });
const [filters, status, listing] = [el("div.chips", {}), el("div.progress", {}), el("div.listing", {})];

const types = new Set();
let view = null; // What the server last gave for the part in view.
let matches = null;
let focus = null; // A neighbourhood `{names, limit}` or a path `{source, target}`, with its `view` and any `path`.
let pathFrom = null;
let failure = null;
let threadAddress = "#";
const latest = {};

const tool = (label, sign, onclick) => el("button", { "aria-label": label, title: label, onclick }, sign);
fill(
  root,
  el("form.seeking", { role: "search", onsubmit: chooseBestMatch }, search, filters),
  listing,
  el("div.stage", {}, map.element, status, el("div.zoom", {}, tool("Zoom in", "+", () => map.zoom(1.6)), tool("Zoom out", "−", () => map.zoom(1 / 1.6)), tool("Show the whole map", "⤢", () => map.fit()))),
);

/** Open or leave it, as the address says. */
export function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("explore");
  root.hidden = wanted === null;
  Object.assign(byId("explore"), { textContent: root.hidden ? "Explore" : "Ask", href: root.hidden ? "#explore" : threadAddress });
  byId("explore").hidden = root.hidden && !library.documents;
  if (root.hidden) return;
  if (wanted) focus = { names: [wanted], limit: NEIGHBOURS };
  reload(true);
}

/** The reply, or null after a failure or if a later request of the same kind has been made. */
async function request(kind, work) {
  const mine = (latest[kind] = {});
  const reply = await work().catch((error) => error);
  if (mine !== latest[kind]) return null;
  failure = reply instanceof Error ? reply : null;
  if (failure) render();
  return failure ? null : reply;
}

const fetchMap = (body) => api.map({ ...scope, types: [...types], ...body });

/** Everything again, since the map itself may be another. */
async function reload(isOpening = false) {
  if (root.hidden) return;
  latest.view = null;
  root.ariaBusy = true;
  render();
  const whole = await request("whole", () => fetchMap({ limit: DRAWN, start_typing: isOpening }));
  if (!whole && !failure) return;
  root.ariaBusy = null;
  if (!whole) return render();
  const isAnother = whole.version !== view?.version;
  for (const type of types) if (!(type in whole.types)) types.delete(type);
  showView(whole);
  if (isAnother) map.fit(whole.box, false);
  else loadView();
  await Promise.all([setFocus(focus), find()]);
}

/** A little more than is on screen, so that a short drag uncovers nothing bare. */
async function loadView() {
  if (root.hidden || root.ariaBusy || !view) return;
  const [left, top, right, bottom] = map.box;
  const margin = Math.min(right - left, bottom - top) / 8;
  const part = await request("view", () => fetchMap({ limit: DRAWN, box: [left - margin, top - margin, right + margin, bottom + margin] }));
  if (part) part.version === view.version ? showView(part) : reload();
}

function showView(given) {
  map.show({ base: (view = given) });
  render();
}

async function find() {
  const words = search.value.trim();
  const found = await request("search", async () => (words ? fetchMap({ search: words, limit: 100 }) : false));
  if (found === null) return;
  matches = found || null;
  if (matches) announce(`${count(matches.total, "match", "matches")}.`);
  render();
}

async function chooseBestMatch(event) {
  event.preventDefault();
  const found = search.value.trim() && (await request("best", () => fetchMap({ search: search.value, limit: 1 })));
  if (found?.entities?.length) choose(found.entities[0].name);
}

async function setFocus(wanted) {
  const found = await request("focus", async () => {
    if (!wanted) return false;
    if (wanted.names) return { view: await fetchMap({ names: wanted.names, neighbours: true, limit: Math.min(wanted.limit + wanted.names.length, DRAWN) }) };
    const path = await api.path({ ...scope, source: wanted.source, target: wanted.target });
    return { path, view: await fetchMap({ names: path.found ? path.path : [wanted.source, wanted.target] }) };
  });
  if (found === null) return;
  focus = found ? { ...wanted, ...found } : null;
  const lit = focus?.view.entities.length ? focus.view : null;
  map.show({ lit, chosen: lit?.named ?? 0 });
  if (lit) {
    const [xs, ys] = ["x", "y"].map((axis) => lit.entities.map((entity) => entity[axis]));
    map.fit([Math.min(...xs) - 8, Math.min(...ys) - 4, Math.max(...xs) + 8, Math.max(...ys) + 4]);
  }
  render();
}

/** A change of subject, after which the keyboard goes on from the top of the list. */
async function turnTo(wanted) {
  const wasInList = listing.contains(document.activeElement) || document.activeElement === search;
  [pathFrom, matches, latest.search, search.value] = [null, null, null, ""];
  map.pointAt();
  await setFocus(wanted);
  listing.scrollTop = 0;
  if (wasInList) listing.querySelector("h2")?.focus();
}

const choose = (name) => turnTo(pathFrom ? { source: pathFrom, target: name } : { names: [name], limit: NEIGHBOURS });

function pick(entity, other) {
  if (other) return turnTo({ source: entity.name, target: other.name });
  if (!entity) return pathFrom ?? turnTo(null);
  if (!pathFrom && hasRoomForPanel()) openView("entity", entity.name);
  choose(entity.name);
}

const actions = {
  choose,
  clear: () => turnTo(null).then(() => map.fit()),
  point: (...entity) => map.pointAt(...entity),
  fit: (box) => map.fit(box),
  link: (source, target) => turnTo({ source, target }),
  expand: (names) => turnTo({ names: names.slice(-MOST_EXPANDED), limit: NEIGHBOURS * names.length }),
  more: () => setFocus({ names: focus.names, limit: focus.limit + NEIGHBOURS }),
  startPath(name) {
    pathFrom = name;
    render();
    search.focus();
  },
};

function render() {
  search.placeholder = pathFrom ? `Path from ${pathFrom} to…` : "Find an entity";
  keepingFocus(() => {
    refill(filters, Object.entries(view?.types ?? {}).map(typeChip), scopeChips());
    refill(listing, failure && el("p.error", { role: "alert" }, failure.message, " ", el("button.link", { onclick: () => reload() }, "Try again")), view && content());
  });
  const typing = view?.typing ?? null;
  const working = (text, value) => el("label", {}, text, el("progress", { value: value || null }));
  refill(status, root.ariaBusy ? working("Laying out the map") : typing !== null && working("Finding what each name is", typing));
}

/** A reply may come between a press and its release, and a button that is replaced then is never clicked. */
function refill(element, ...children) {
  const fresh = fill(element.cloneNode(), children);
  fresh.dataset.version = view?.version;
  if (fresh.isEqualNode(element)) return;
  fill(element, [...fresh.childNodes]).dataset.version = view?.version;
}

function content() {
  const notices = view.notices.map((line) => el("p.note", {}, line));
  const asking = pathFrom && el("p.asking", {}, "Choose where the path from ", el("b", {}, isolated(pathFrom)), " ends. ", el("button.link", { onclick: () => ((pathFrom = null), render(), search.focus()), "data-key": "cancel" }, "Cancel"));
  if (matches) return [asking, entityList(count(matches.total, "match", "matches"), matches.entities, actions)];
  if (focus?.view && !pathFrom) return focus.path ? pathSteps(focus, actions) : neighbourhood(focus.view, focus.limit < DRAWN, actions);
  const total = Object.values(view.types).reduce((sum, each) => sum + each, 0);
  if (!total) return [el("p.dim", {}, partsOf(scope).length ? "Nothing in this scope names an entity." : "The documents name no entities yet."), notices, correctionsLink()];
  const [left, top, right, bottom] = map.box;
  const inView = view.entities.filter(({ x, y }) => x >= left && x <= right && y >= top && y <= bottom);
  return [asking, notices, !pathFrom && communityList(view.communities, total, actions), entityList("In view", inView, actions), correctionsLink()];
}

const correctionsLink = () =>
  library.may_correct && el("p", {}, el("button.link", { onclick: () => openView("corrections"), "data-key": "corrections" }, "Corrections"));

function typeChip([type, entities]) {
  const onclick = () => {
    types.delete(type) || types.add(type);
    render();
    loadView();
    find();
    if (focus?.names) setFocus(focus);
  };
  return el("button.chip", { type: "button", "aria-pressed": String(types.has(type)), "data-key": `type ${type}`, onclick }, spoken(type.toLowerCase()), " ", el("small", {}, entities.toLocaleString("en")));
}

const scopeChips = () => [
  partsOf(scope).map(({ label, without }) =>
    el("button.chip.scoped", { type: "button", "aria-label": `Remove ${label} from the scope`, "data-key": `scope ${label}`, onclick: () => (setScope(without), search.focus()) }, isolated(label), " ✕"),
  ),
  el("button.link", { type: "button", onclick: () => openView("documents"), "data-key": "scope" }, "Scope and dates"),
];

root.addEventListener("keydown", ({ key }) => key === "Escape" && !byId("panel").open && (focus || pathFrom) && turnTo(null));
addEventListener("hashchange", ({ oldURL }) => root.hidden && (threadAddress = new URL(oldURL).hash || "#"));
poll(() => view?.typing != null && loadView(), POLL);
scopeChanges.addEventListener("change", debounced(reload));
graphChanges.addEventListener("change", () => reload());
libraryChanges.addEventListener("change", () => {
  byId("explore").hidden = root.hidden && !library.documents;
  if (view) reload(true);
});
