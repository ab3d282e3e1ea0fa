// The thread on screen. Leaving it stops its requests, not its run: the server carries on.

import { api } from "./api.js";
import { choices, chooseAs, question, showControls } from "./composer.js";
import { announce, byId, el, fill, poll, report, sleep } from "./dom.js";
import { addressedRun, addressOf, showHistory } from "./history.js";
import { loadLibrary } from "./library.js";
import { closePanel } from "./panel.js";
import { EVERYTHING } from "./scope.js";
import { Turn } from "./turn.js";
import { statusName } from "./words.js";

const LISTED_AT_ONCE = 200;
const READ_AT_ONCE = 20;
const LONGEST_WAIT = 5000; // Milliseconds between tries to reconnect.
const POLL = 2000; // Milliseconds between looks at what other tabs have done to the thread.
const BUSY = "A run of this thread is going on. Wait for it, or stop it.";

let thread = null;

/** Show the addressed run among the other turns of its thread, or an empty thread. */
export function openThread() {
  thread?.leaving.abort();
  const leaving = new AbortController();
  const mine = (thread = { id: null, turns: new Map(), attempts: new Map(), run: null, acts: 0, asking: false, loading: true, leaving });
  fill(byId("turns"));
  report(null);
  showHistory(null);
  mine.opened = load(mine, addressedRun())
    .catch((error) => mine === thread && reportUnopened(mine, error))
    .finally(() => {
      mine.loading = false;
      showState();
      poll(() => mine.id && !mine.run && !mine.asking && catchUp(mine), POLL, leaving.signal);
    });
  showState();
}

function reportUnopened(mine, error) {
  const then = mine.id ? "Some of this thread could not be opened." : "The thread could not be opened, so a question starts a new one.";
  const again = error.status !== 404 && el("button", { type: "button", onclick: openThread }, "Try again");
  report(new Error(`${then} ${error.status === 404 ? "There is no such run." : error.message}`), again);
}

async function load(mine, runId) {
  if (!runId) return byId("panel").open || question.focus();
  const wanted = await api.run(runId);
  mine.leaving.signal.throwIfAborted();
  mine.id = wanted.thread_id;
  chooseAs(wanted);
  showHistory(mine.id);
  await catchUp(mine, wanted);
  if (!mine.asking) requestAnimationFrame(() => mine.turns.get(runId)?.visit());
}

/** Show the runs that are new or have moved on. One that cannot be read does not hold back the others. */
async function catchUp(mine, known) {
  const { acts } = mine;
  const listed = new Map();
  for (let offset = 0; ; offset += LISTED_AT_ONCE) {
    const runs = await api.runs({ thread_id: mine.id, limit: LISTED_AT_ONCE, offset });
    for (const run of runs) listed.set(run.run_id, run);
    if (runs.length < LISTED_AT_ONCE) break;
  }
  // A paused run may have been approved, and be paused again: that is a new attempt.
  const mayDiffer = ({ run_id, status, attempt }) =>
    status !== mine.turns.get(run_id)?.result?.status || (status === "paused" && attempt !== mine.attempts.get(run_id));
  const [waiting, read] = [[...listed.values()].reverse().filter(mayDiffer), []];
  const get = ({ run_id }) => (run_id === known?.run_id ? known : api.run(run_id));
  while (waiting.length && mine === thread) read.push(...(await Promise.allSettled(waiting.splice(0, READ_AT_ONCE).map(get))));
  if (mine !== thread || acts !== mine.acts) return; // What this tab did meanwhile is newer.

  const order = [...listed.keys()];
  for (const { value: result } of read.filter(({ value }) => value)) {
    const { run_id, query } = result;
    if (!mine.turns.has(run_id)) {
      const later = order.slice(0, order.indexOf(run_id)).findLast((id) => mine.turns.has(id));
      mine.turns.set(run_id, addTurn(query, mine.turns.get(later)));
    }
    const turn = mine.turns.get(run_id);
    mine.attempts.set(run_id, listed.get(run_id).attempt);
    if (result.status === "running") {
      turn.keep(result.steps);
      if (!mine.run) watch(turn, (signal) => api.follow(run_id, signal), run_id).catch(report);
    } else if (["status", "pause_id"].some((key) => result[key] !== turn.result?.[key])) {
      turn.finish(result);
      if (!mine.loading) showHistory();
    }
  }
  showState();
  const failed = read.find(({ reason }) => reason);
  if (failed) throw failed.reason;
}

function showState() {
  byId("opening").hidden = !thread.loading;
  byId("welcome").hidden = thread.loading || byId("turns").childElementCount > 0;
  showControls({ running: Boolean(thread.run), followsUp: Boolean(thread.id) });
}

/** It goes before the turn `later`, or else last. */
function addTurn(query, later) {
  const turn = new Turn(query, {
    resume: (result) => decide(() => resume(turn, result)),
    retry: ({ query, workflow, filters }) => ask(query, { workflow, ...filters }),
    survey: ({ question, filters }) => ask(question, { workflow: "survey", ...filters }),
    addColumn: ({ table, coverage }, column) =>
      ask("", { query: undefined, workflow: "survey", columns: [...table.columns, column], ...EVERYTHING, ...coverage.filters }),
    refuse: (result) => decide(() => refuse(turn, result)),
  });
  byId("turns").insertBefore(turn.element, later?.element ?? null);
  return turn;
}

/** The server refuses a decision on a pause that is over. The thread then shows where the run is now. */
async function decide(work) {
  const mine = thread;
  if (mine.run) throw new Error(BUSY);
  mine.acts++;
  report(null);
  question.focus();
  try {
    await work();
  } catch (error) {
    if (mine !== thread) return;
    await catchUp(mine).catch(() => {});
    report(error);
  }
}

// Resuming a stopped run names no pause, by an empty id. With none at all, it would approve any that has come since.
const resume = (turn, { run_id, pause_id }) => watch(turn, (signal) => api.resume(run_id, pause_id ?? "", signal));

async function refuse(turn, { run_id, pause_id }) {
  const mine = thread;
  turn.finish(await api.refuse(run_id, pause_id));
  mine.acts++;
  showHistory();
}

/** The question stays in its box, or comes back to it, unless a run has started. Resolves to whether one did. */
export async function ask(query, overrides = {}) {
  const mine = thread;
  if (!query.trim() && !overrides.columns) return false;
  if (mine.asking) return mine.run && report(new Error(BUSY));
  mine.asking = true;
  let turn = null;
  try {
    await Promise.all([mine.opened, closePanel()]);
    if (mine !== thread) return;
    if (mine.run) throw new Error(BUSY);
    report(null);
    turn = addTurn(query);
    turn.element.scrollIntoView();
    if (question.value === query) question.value = "";
    const body = { query, thread_id: mine.id, ...choices(), ...overrides };
    await watch(turn, (signal) => api.ask(body, signal));
  } catch (error) {
    if (mine !== thread) return;
    if (!turn?.hasStarted) {
      turn?.element.remove();
      question.value ||= query;
      showState();
    }
    report(error);
  } finally {
    mine.asking = false;
  }
  return turn?.hasStarted;
}

export function stop() {
  const { run } = thread;
  run.stopping = true;
  if (run.id) api.cancel(run.id).catch(report);
}

/** Draw a run's events until it ends. When they break off, follow the run again, for as long as it takes. */
async function watch(turn, connect, runId = null) {
  const mine = thread;
  const run = (mine.run = { id: runId, stopping: false });
  const { signal } = mine.leaving;
  mine.acts++;
  showState();
  try {
    for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_WAIT)) {
      try {
        for await (const event of connect(signal)) {
          if (event.type === "run_completed") return finish(turn, event.result);
          if (event.type === "run_started" && !run.id) begin(mine, event, turn);
          turn.note(event);
        }
      } catch (error) {
        const mayPass = !signal.aborted && !(error.status >= 400 && error.status < 500);
        if (run.id && !mayPass) turn.lose(false);
        if (!run.id || !mayPass) throw error;
      }
      if (!run.id) throw new Error("The connection broke before the run began. If it is not in the history, ask again.");
      turn.lose(true);
      connect = (signal) => api.follow(run.id, signal);
      await sleep(wait);
    }
  } finally {
    mine.run = null;
    mine.acts++;
    showState();
    if (mine === thread) showHistory();
  }
}

function begin(mine, { run_id, thread_id }, turn) {
  [mine.id, mine.run.id] = [thread_id, run_id];
  if (mine.run.stopping) stop();
  mine.turns.set(run_id, turn);
  if (!turn.hasStarted) history.replaceState(history.state, "", addressOf(run_id));
  showHistory(thread_id);
}

function finish(turn, result) {
  turn.finish(result);
  loadLibrary().catch(() => {}); // A watched folder may have changed.
  announce(`${statusName(result.status)}. ${turn.spokenAnswer}`);
}
