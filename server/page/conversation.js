// The thread on screen. Leaving it stops its requests, not its run: the server carries on.

import { api } from "./api.js";
import { choices, chooseAs, question, showControls } from "./composer.js";
import { announce, byId, fill, report, sleep } from "./dom.js";
import { addressedRun, addressOf, showHistory } from "./history.js";
import { loadLibrary } from "./library.js";
import { closePanel } from "./panel.js";
import { Turn } from "./turn.js";
import { statusName } from "./words.js";

const LISTED_AT_ONCE = 200;
const READ_AT_ONCE = 20;
const LONGEST_WAIT = 5000; // Milliseconds between tries to reconnect.
const BUSY = "A run of this thread is going on. Wait for it, or stop it.";

let thread = null;

/** Show the addressed run among the other turns of its thread, or an empty thread. */
export function openThread() {
  thread?.leaving.abort();
  const mine = (thread = { id: null, run: null, asking: false, loading: true, leaving: new AbortController() });
  fill(byId("turns"));
  report(null);
  showHistory(null);
  mine.opened = load(mine, addressedRun()).finally(() => {
    mine.loading = false;
    showState();
  });
  mine.opened.catch((error) => mine === thread && report(error));
  showState();
}

async function load(mine, runId) {
  if (!runId) return byId("panel").open || question.focus();
  const wanted = await api.run(runId);
  const ids = new Set();
  for (let offset = 0; ; offset += LISTED_AT_ONCE) {
    const runs = await api.runs({ thread_id: wanted.thread_id, limit: LISTED_AT_ONCE, offset });
    for (const run of runs) ids.add(run.run_id);
    if (runs.length < LISTED_AT_ONCE) break;
  }
  const [waiting, results] = [[...ids].reverse(), []];
  while (waiting.length && mine === thread) results.push(...(await Promise.all(waiting.splice(0, READ_AT_ONCE).map(api.run))));
  mine.leaving.signal.throwIfAborted();

  mine.id = wanted.thread_id;
  chooseAs(wanted);
  showHistory(mine.id);
  for (const result of results) {
    const turn = addTurn(result.query);
    if (result.status === "running") watch(turn, (signal) => api.follow(result.run_id, signal), result.run_id).catch(report);
    else turn.finish(result);
    if (result.run_id === runId && !mine.asking) requestAnimationFrame(() => turn.visit());
  }
}

function showState() {
  byId("opening").hidden = !thread.loading;
  byId("welcome").hidden = thread.loading || byId("turns").childElementCount > 0;
  showControls({ running: Boolean(thread.run), followsUp: Boolean(thread.id) });
}

function addTurn(query) {
  const turn = new Turn(query, {
    resume: ({ run_id }) => resume(turn, run_id),
    retry: ({ query, workflow, filters }) => ask(query, { workflow, ...filters }),
    refuse: async ({ run_id }) => {
      turn.finish(await api.refuse(run_id));
      question.focus();
      showHistory();
    },
  });
  byId("turns").append(turn.element);
  return turn;
}

/** The question stays in its box, or comes back to it, unless a run has started. */
export async function ask(query, overrides = {}) {
  const mine = thread;
  if (mine.asking || !query.trim()) return query.trim() && mine.run && report(new Error(BUSY));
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
}

async function resume(turn, runId) {
  if (thread.run) throw new Error(BUSY);
  report(null);
  question.focus();
  await watch(turn, (signal) => api.resume(runId, signal)).catch(report);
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
  showState();
  try {
    for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_WAIT)) {
      try {
        for await (const event of connect(signal)) {
          if (event.type === "run_completed") return finish(turn, event.result);
          if (event.type === "run_started" && !run.id) begin(mine, event, !turn.hasStarted);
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
    showState();
    if (mine === thread) showHistory();
  }
}

function begin(mine, { run_id, thread_id }, isNew) {
  [mine.id, mine.run.id] = [thread_id, run_id];
  if (mine.run.stopping) stop();
  if (isNew) history.replaceState(history.state, "", addressOf(run_id));
  showHistory(thread_id);
}

function finish(turn, result) {
  turn.finish(result);
  loadLibrary().catch(() => {}); // A watched folder may have changed.
  announce(`${statusName(result.status)}. ${result.answer}`);
}
