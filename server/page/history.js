// The past threads by day, and the address that names a run: #run=ID.

import { api } from "./api.js";
import { byId, debounced, el, fill, keepingFocus, prose, report } from "./dom.js";
import { count, dayName, statusName } from "./words.js";

const PAGE = 30;
const POLL = 2000; // Milliseconds, while a listed thread is running.
const search = byId("history-search");

let [pages, current, latest, poll, me] = [1, null, 0, 0, ""];

export const addressOf = (runId) => `#run=${encodeURIComponent(runId)}`;
export const addressedRun = () => new URLSearchParams(location.hash.slice(1)).get("run");

/** An admin sees everyone's threads. Those of others say whose they are. */
export const showAs = (user) => (me = user?.name ?? "");

/** Fetch the list again. `threadId` is the one on screen. */
export function showHistory(threadId = current) {
  current = threadId;
  return refresh().catch((error) => {
    if (error.status < 500) report(error);
    else poll = setTimeout(showHistory, POLL); // The run on screen already says that the server is away.
  });
}

async function refresh() {
  clearTimeout(poll);
  const mine = ++latest;
  const page = (_, number) => api.threads({ search: search.value, offset: number * PAGE, limit: PAGE + 1 });
  const found = await Promise.all(Array.from({ length: pages }, page));
  if (mine !== latest) return;
  const threads = [...new Map(found.flatMap((some) => some.slice(0, PAGE)).map((each) => [each.thread_id, each])).values()];
  const days = [...Map.groupBy(threads, (thread) => dayName(new Date(thread.started_at * 1000)))];
  const none = !threads.length && search.value.trim() && el("p.note", {}, "No question has these words.");
  keepingFocus(() => fill(byId("runs"), none, days.map(([day, some]) => [el("h3", {}, day), el("ol.plain", {}, some.map(item))])));
  byId("older").hidden = found.at(-1).length <= PAGE;
  if (threads.some((thread) => thread.status === "running")) poll = setTimeout(showHistory, POLL);
}

function item(thread) {
  const asked = new Date(thread.started_at * 1000);
  const title = search.value.trim() ? thread.query : thread.title;
  const time = el("time", { datetime: asked.toISOString() }, asked.toLocaleTimeString([], { timeStyle: "short" }));
  const facts = [thread.asked_by !== me && thread.asked_by, thread.turns > 1 && count(thread.turns, "turn"), statusName(thread.status)].filter(Boolean);
  const link = { href: addressOf(thread.run_id), "data-key": `thread ${thread.thread_id}`, "aria-current": thread.thread_id === current && "page" };
  return el("li", {}, el("a", link, prose("span", {}, title), el("small", {}, time, ` · ${facts.join(" · ")}`)));
}

search.oninput = debounced(() => ((pages = 1), showHistory()));
byId("older").onclick = async () => {
  const shown = byId("runs").querySelectorAll("a").length;
  pages++;
  await showHistory();
  byId("runs").querySelectorAll("a")[shown]?.focus();
};

// On a narrow screen the list covers the thread.
byId("menu").onclick = ({ target }) => {
  target.ariaExpanded = target.ariaExpanded !== "true";
  byId("past").focus();
};
byId("past").onclick = byId("fresh").onclick = ({ target }) => {
  if (target.closest("a")) byId("menu").ariaExpanded = false;
};
byId("past").onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  byId("menu").ariaExpanded = false;
  byId("menu").focus();
};
