// The conversation on screen, the list of past runs, and the address that ties the two: #run=ID.

import { api } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { closePanel } from "./panel.js";
import { Turn } from "./turn.js";

const PAST_RUNS = 50;
const question = byId("question");
const workflow = byId("workflow");

// Leaving a conversation stops its requests, not its run: the server carries on.
let conversation = { threadId: null, runId: null, busy: false, leaving: new AbortController() };

const addressOf = (runId) => `#run=${encodeURIComponent(runId)}`;
const addressedRun = () => new URLSearchParams(location.hash.slice(1)).get("run");

function report(error) {
  if (error?.name === "AbortError") return;
  fill(byId("problem"), error?.message).hidden = !error;
}

function showControls() {
  const { busy, threadId } = conversation;
  if (document.activeElement === byId(busy ? "send" : "stop")) question.focus();
  byId("send").hidden = busy;
  byId("stop").hidden = !busy;
  byId("welcome").hidden = byId("turns").childElementCount > 0;
  byId("about").textContent = workflow.selectedOptions[0]?.title ?? "";
  question.placeholder = threadId ? "Ask a follow-up" : "Ask a question";
}

async function showPastRuns() {
  const runs = await api.runs({ limit: PAST_RUNS });
  const link = (run) =>
    el(
      "a",
      { href: addressOf(run.run_id), "aria-current": run.run_id === addressedRun() && "page" },
      el("span", {}, run.query),
      el("small", {}, `${run.workflow || run.workflow_type} · ${run.status.replace("_", " ")}`),
    );
  fill(byId("runs"), runs.map((run) => el("li", {}, link(run))));
}

function addTurn(query) {
  const turn = new Turn(query, (result) => resume(turn, result).catch(report));
  byId("turns").append(turn.element);
  showControls();
  return turn;
}

async function watch(turn, events) {
  const mine = conversation;
  mine.busy = true;
  showControls();
  try {
    for await (const event of events) {
      if (event.type === "run_started") {
        Object.assign(mine, { threadId: event.thread_id, runId: event.run_id });
        history.replaceState(null, "", addressOf(event.run_id));
        showPastRuns().catch(report);
      } else if (event.type === "run_completed") {
        turn.finish(event.result);
        byId("announcer").textContent = `${event.result.status.replace("_", " ")}. ${event.result.answer}`;
        return await showPastRuns();
      }
      turn.note(event);
    }
    turn.lose();
  } finally {
    mine.busy = false;
    showControls();
  }
}

async function ask(query) {
  const mine = conversation;
  if (mine.busy || !query.trim()) return;
  report(null);
  const turn = addTurn(query);
  turn.element.scrollIntoView();
  question.value = "";
  mine.runId = null;
  try {
    await watch(turn, api.ask({ query, workflow: workflow.value, thread_id: mine.threadId }, mine.leaving.signal));
  } catch (error) {
    if (!mine.runId && mine === conversation) {
      turn.element.remove();
      question.value ||= query;
      showControls();
    }
    throw error;
  }
}

async function resume(turn, result) {
  if (conversation.busy) throw new Error("Another run of this conversation is going on. Wait for it, or stop it.");
  report(null);
  question.focus();
  await watch(turn, api.resume(result.run_id, conversation.leaving.signal));
}

/** Show the addressed run among the other turns of its thread, or an empty conversation. */
async function open() {
  conversation.leaving.abort();
  const mine = (conversation = { threadId: null, runId: null, busy: false, leaving: new AbortController() });
  closePanel();
  fill(byId("turns"));
  report(null);
  showControls();
  showPastRuns().catch(report);
  if (!addressedRun()) return question.focus();

  const wanted = await api.run(addressedRun());
  const thread = (await api.runs({ thread_id: wanted.thread_id, limit: PAST_RUNS })).reverse();
  if (!thread.some((run) => run.run_id === wanted.run_id)) thread.unshift(wanted);
  const results = await Promise.all(thread.map((run) => api.run(run.run_id)));
  if (mine !== conversation) return;
  mine.threadId = wanted.thread_id;
  if ([...workflow.options].some((option) => option.value === wanted.workflow)) workflow.value = wanted.workflow;
  for (const result of results) {
    const turn = addTurn(result.query);
    if (result.status === "running") watch(turn, api.follow(result.run_id, mine.leaving.signal)).catch(report);
    else turn.finish(result);
    if (result.run_id === wanted.run_id) requestAnimationFrame(() => turn.visit());
  }
}

async function start() {
  const served = await api.workflows();
  const option = ({ name, description, available, reason }) =>
    el("option", { value: name, title: reason || description, disabled: !available }, name, !available && " (unavailable)");
  fill(workflow, served.workflows.map(option)).value = served.default;
  byId("model").textContent = served.model ? `model: ${served.model}` : "no model: answers are quotations";
  await open();
}

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  ask(question.value).catch(report);
};
question.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("ask").requestSubmit();
};
byId("suggestion").onclick = (event) => ask(event.target.textContent).catch(report);
byId("stop").onclick = () => conversation.runId && api.cancel(conversation.runId).catch(report);
byId("menu").onclick = ({ target }) => {
  target.ariaExpanded = target.ariaExpanded !== "true";
  byId("new").focus();
};
byId("past").onclick = ({ target }) => {
  if (target.closest("a")) byId("menu").ariaExpanded = false;
};
byId("past").onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  byId("menu").ariaExpanded = false;
  byId("menu").focus();
};
byId("theme").onclick = () => {
  const dark = (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  document.documentElement.style.colorScheme = localStorage.theme = dark ? "light" : "dark";
};
workflow.onchange = showControls;
window.onhashchange = () => open().catch(report);

document.documentElement.style.colorScheme = localStorage.theme ?? "";
start().catch(report);
