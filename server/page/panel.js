// The side panel. Each view that it shows is an entry in the browser's history, so Back retraces them.

import { byId, el, fill, sleep } from "./dom.js";

const [panel, body] = [byId("panel"), byId("panel-body")];
const room = matchMedia("(min-width: 75rem)"); // For the panel to stand beside the answer, not over it.
const scrolled = []; // How far each view on the way here was scrolled.

let views = {};
let latest = 0;
let opener = null;
let closing = null;

/** A view is `{title(subject), content(subject)}`, and may have `shown(body)` for what needs the layout. */
export function setViews(given) {
  views = given;
  followHistory();
}

/** `subject` is plain data, since the browser stores it. */
export async function openView(view, subject = null) {
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  await closing;
  const depth = panel.open ? (history.state?.depth ?? 0) : 0;
  const isShown = depth && JSON.stringify([view, subject]) === JSON.stringify([history.state.view, history.state.subject]);
  scrolled.splice(depth, Infinity, body.scrollTop);
  if (!isShown) history.pushState({ view, subject, depth: depth + 1 }, "");
  await show(history.state, isShown ? body.scrollTop : undefined);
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

const followHistory = () => (history.state?.view in views ? show(history.state, scrolled[history.state.depth]) : hide());

async function show({ view, subject, depth }, scrollTop) {
  const { title, content, shown } = views[view];
  const mine = ++latest;
  byId("panel-title").textContent = title(subject);
  byId("back").hidden = depth < 2;
  fill(body, el("p.dim", {}, "Loading…"));
  if (!panel.open) room.matches ? panel.show() : panel.showModal();
  byId("close").focus();
  const loaded = await content(subject).catch((error) => el("p.error", {}, error.message));
  if (mine !== latest) return;
  fill(body, loaded);
  opener?.scrollIntoView({ block: "nearest" }); // The answer may have become narrower.
  shown?.(body);
  if (scrollTop !== undefined) body.scrollTop = scrollTop;
}

function hide() {
  if (!panel.open) return;
  const hadFocus = panel.contains(document.activeElement);
  latest++;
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
