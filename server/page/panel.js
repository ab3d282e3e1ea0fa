// The side panel. Each view that it shows is an entry in the browser's history, so Back retraces them.

import { byId, el, fill, sleep } from "./dom.js";

const [panel, body] = [byId("panel"), byId("panel-body")];
const room = matchMedia("(min-width: 75rem)"); // For the panel to stand beside the answer, not over it.
const trail = []; // Each view on the way here as it was left, by its depth.

let views = {};
let onScreen = null;
let latest = 0;
let opener = null;
let closing = null;

/**
 * A view is `{title(subject), content(subject, setTitle)}`. It may have `shown(body)` for what needs the layout, and
 * `shownAgain()` for what may have changed while another view stood in its place.
 */
export function setViews(given) {
  views = given;
  followHistory();
}

export const hasRoomForPanel = () => room.matches;

/** `subject` is plain data, since the browser stores it. */
export async function openView(view, subject = null) {
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  await closing;
  const depth = panel.open ? (history.state?.depth ?? 0) : 0;
  const isShown = depth && keyOf({ view, subject }) === keyOf(history.state);
  if (!isShown) history.pushState({ view, subject, depth: depth + 1, visit: visit() }, "");
  await show(history.state, false);
}

/** Resolves once the panel's entries are behind, so that the address can be changed. */
export function closePanel() {
  if (!panel.open) return closing;
  hide();
  return (closing = leaveEntries());
}

function leaveEntries() {
  if (!history.state?.depth) return null;
  history.go(-Math.min(history.state.depth, history.length - 1));
  return Promise.race([new Promise((resolve) => addEventListener("popstate", resolve, { once: true })), sleep(2000)]);
}

/** The browser's history outlives a sign-out, and holds the text of citations. The next user is shown none of it. */
const visit = () => (sessionStorage.visit ??= String(Math.random()));

const followHistory = () => (history.state?.view in views && history.state.visit === visit() ? show(history.state, true) : hide());

const keyOf = ({ view, subject }) => JSON.stringify([view, subject]);

/** With `isReturn`, a view that was left comes back as it was: its list as long, and at the same place. */
async function show(entry, isReturn) {
  const { title, content, shown, shownAgain } = views[entry.view];
  const mine = ++latest;
  const setTitle = (text) => mine === latest && fill(byId("panel-title"), text);
  if (onScreen) {
    trail[onScreen.depth] = { key: keyOf(onScreen), title: byId("panel-title").textContent, nodes: [...body.childNodes], scrollTop: body.scrollTop };
    onScreen = null;
  }
  const kept = isReturn && trail[entry.depth]?.key === keyOf(entry) && trail[entry.depth];
  setTitle(kept ? kept.title : title(entry.subject));
  byId("back").hidden = entry.depth < 2;
  fill(body, el("p.dim", {}, "Loading…"));
  if (!panel.open) room.matches ? panel.show() : panel.showModal();
  byId("close").focus();
  const loaded = kept ? kept.nodes : await content(entry.subject, setTitle).catch((error) => el("p.error", {}, error.message));
  if (mine !== latest) return;
  fill(body, loaded);
  onScreen = entry;
  opener?.scrollIntoView({ block: "nearest" }); // The answer may have become narrower.
  if (kept) shownAgain?.();
  body.scrollTop = kept ? kept.scrollTop : 0;
  if (!kept) shown?.(body);
}

function hide() {
  if (!panel.open) return;
  const hadFocus = panel.contains(document.activeElement);
  latest++;
  [onScreen, trail.length] = [null, 0];
  panel.close();
  fill(body);
  if (hadFocus) opener?.focus();
}

byId("back").onclick = () => history.back();
byId("close").onclick = room.onchange = closePanel;
panel.addEventListener("click", ({ target }) => target === panel && closePanel());
// A phone's Back gesture closes a modal dialog by itself. It should go one view back, as the browser's does.
panel.oncancel = (event) => {
  if (event.target !== panel) return;
  event.preventDefault();
  history.back();
};
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || byId("login").open || !panel.open) return;
  event.preventDefault();
  closePanel();
});
addEventListener("popstate", followHistory);
