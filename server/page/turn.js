// One question and its run: drafts while it goes on, then the checked answer and how it was made.

import { action, el, fill, isolated, prose, section } from "./dom.js";
import { exportAnswer } from "./export.js";
import { cost, Grid } from "./grid.js";
import { briefRelatives, citedText, placeOf, remark, showPassage } from "./links.js";
import { markdown } from "./markdown.js";
import { picture, themes } from "./picture.js";
import { quotesOf, unmarked } from "./quoting.js";
import { partsOf } from "./scope.js";
import { keepFitted } from "./tables.js";
import { Timeline } from "./timeline.js";
import { count, duration, limitName, statusName, withoutCommand, withoutWebPage } from "./words.js";

// A button that has just taken another's place ignores a click that was meant for that one.
const UNARMED = 700; // Milliseconds.
const [MOST_ITEMS, MOST_SOURCES] = [5, 24];
const HEADLINES = {
  partial: shortfall,
  limit_reached: (result) => `The run stopped at ${limitName(result.stop_reason)}. This is the work so far.`,
  timed_out: () => "The run stopped at its time limit. This is the work so far.",
  failed: (result) => withoutWebPage(result.error),
  cancelled: (result) => result.error || "This run was stopped. Its finished steps are kept.",
  paused: (result) => `Waiting for approval before ${result.paused_before.join(" and ")}.`,
  interrupted: () => "This run was interrupted. Its finished steps are kept.",
};
// A run that came to its end cannot be resumed, so its question is asked again.
const WAYS_ON = {
  paused: { Approve: "resume", Refuse: "refuse" },
  interrupted: { Resume: "resume" },
  cancelled: { Resume: "resume" },
  failed: { "Try again": "resume" },
  partial: { Retry: "retry" },
  timed_out: { Retry: "retry" },
};

export class Turn {
  hasStarted = false;
  result = null; // While it is not running.
  #steps = new Map();
  #working = new Set();
  #drafts = new Map();
  #frame = 0;
  #facts = el("p.facts.dim", {});
  #notices = el("div", {});
  #answer = el("div.answer", { "aria-busy": "true" });
  #fitTables = keepFitted(this.#answer);
  #remarks = el("div", {});
  #evidence = el("div", {});
  #timeline = new Timeline();
  #grid = null;
  #waysOn;

  /** `waysOn` has `resume`, `retry`, `refuse`, `survey` and `addColumn`, which each take the run's result. */
  constructor(query, waysOn) {
    this.#waysOn = waysOn;
    const making = el("div.making", {}, this.#evidence, section("Steps", this.#timeline.element));
    this.element = el("article.turn", { tabindex: -1 }, prose("h2", {}, query), this.#facts, this.#notices, this.#answer, this.#remarks, making);
  }

  /** Bring it into view, with its citations next for the keyboard, unless a question is being typed. */
  visit() {
    if (!document.activeElement.value) this.element.focus({ preventScroll: true });
    this.element.scrollIntoView();
  }

  /** The answer as a screen reader should say it. */
  get spokenAnswer() {
    const said = this.#answer.cloneNode(true);
    for (const unsaid of said.querySelectorAll(".marker, [hidden]")) unsaid.remove();
    for (const part of said.querySelectorAll("p, li, h3, td, th, pre, .doubt")) part.before(" "), part.after(" ");
    return said.textContent.replace(/\s+/g, " ").trim();
  }

  /** The finished steps stay when a run goes on. The events of a resumed run do not repeat them. */
  keep(steps) {
    this.#steps = new Map(steps.filter((step) => step.status === "completed").map((step) => [step.step_id, step]));
    this.#timeline.show(steps);
  }

  note(event) {
    if (event.type === "run_started") return this.#begin(event);
    if (event.type === "survey_started") return this.#survey().start(event);
    if (event.type === "rows_read") return this.#survey().add(event);
    if (event.type === "text_delta") {
      const before = event.restart ? "" : (this.#drafts.get(event.step_id)?.text ?? "");
      this.#drafts.set(event.step_id, { name: event.agent_name, text: before + event.text });
      this.#frame ||= requestAnimationFrame(() => this.#showDrafts());
      return;
    }
    const step = this.#steps.get(event.step_id);
    if (event.type === "agent_started") this.#start(event);
    else if (event.type === "tool_call") (step?.metadata.tools ?? []).push(event.tool_name);
    else if (event.type === "agent_completed") {
      this.#working.delete(event.step_id);
      this.#steps.set(event.step_id, { ...event.step, order: step?.order ?? event.step.order });
    } else return;
    this.#timeline.show([...this.#steps.values()]);
  }

  #survey() {
    if (!this.#grid) this.#remarks.after((this.#grid = new Grid()).element);
    return this.#grid;
  }

  /** After a broken connection the events come again from the first, and the steps on screen stay. */
  #begin({ task }) {
    if (!this.element.firstChild.textContent) this.element.firstChild.replaceWith(prose("h2", {}, task));
    this.hasStarted = true;
    this.result = null;
    this.#working.clear();
    this.#drafts.clear();
    fill(this.#facts, status("running"));
    fill(this.#notices);
    fill(this.#answer).setAttribute("aria-busy", "true");
  }

  /** A step's true place comes only when it ends. Until then it stands beside whatever else is running. */
  #start({ step_id, agent_name, description }) {
    const [beside] = this.#working;
    if (!beside) this.#drafts.clear();
    this.#working.add(step_id);
    if (this.#steps.has(step_id)) return;
    const order = [this.#steps.get(beside)?.order[0] ?? `round ${this.#steps.size}`, this.#steps.size];
    const now = { status: "running", started_at: Date.now() / 1000, elapsed_seconds: 0 };
    this.#steps.set(step_id, { step_id, agent_name, description, order, ...now, metadata: { tools: [] } });
  }

  #showDrafts() {
    this.#frame = 0;
    const drafts = [...this.#drafts.values()];
    fill(this.#answer, drafts.map(({ name, text }) => draft(name, markdown(text))));
  }

  lose(isReconnecting) {
    const reload = !isReconnecting && el("button", { onclick: () => location.reload() }, "Reload");
    fill(this.#facts, status("running", isReconnecting ? "reconnecting" : "disconnected"));
    fill(this.#notices, notice("warning", `The connection to the server was lost.${reload ? "" : " Reconnecting…"}`, reload));
  }

  finish(result) {
    const { steps } = result;
    const drafts = result.status === "paused" && !result.answer ? lastWork(steps) : [];
    // Each step numbers its own citations, so those of several make no one list.
    const { citations = [] } = drafts.length > 1 ? {} : (drafts[0] ?? result);
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    this.hasStarted = true;
    this.result = result;

    const isCut = result.status === "partial" && steps.some(({ metadata }) => metadata.truncated);
    const isSample = Boolean(result.estimate?.command);
    const headline = HEADLINES[result.status]?.(result);
    const lines = result.notices.filter((line) => !headline?.includes(line) && !result.answer.includes(line));
    const ways = isSample ? { "Read every document": "survey" } : (WAYS_ON[result.status] ?? {});
    const buttons = Object.entries(ways).map(([label, way]) => action("button", label, () => this.#waysOn[way](result)));
    if (result.status === "paused") {
      for (const button of buttons) button.ariaDisabled = true;
      setTimeout(() => buttons.forEach((button) => (button.ariaDisabled = null)), UNARMED);
    }
    const exporting = result.answer && el("button.link", { onclick: () => exportAnswer(result, [headline, ...lines.map(withoutCommand)].filter(Boolean)) }, "Export");
    fill(this.#facts, isCut ? status("partial", "cut short") : status(result.status), figures(result), exporting);
    fill(
      this.#notices,
      reading(result),
      headline && notice(result.status === "failed" ? "error" : "warning", headline, buttons),
    );
    fill(this.#remarks, lines.map((line) => el("p.notice.remark", {}, remark(line))));
    fill(this.#answer, drafts.map((step) => draft(step.agent_name, citedText(step.output, step))), citedText(result.answer, result));
    this.#answer.removeAttribute("aria-busy");
    this.#fitTables();
    fill(
      this.#evidence,
      section("Sources", citations.length && el("ol.plain.sources", {}, citations.map(source))),
      section(citations.length ? "Path to the evidence" : "What was searched", picture({ steps, citations })),
      section("Themes", themes({ steps, citations })),
    );
    // The grid has every row, and should not be pushed out of sight by a list of the same.
    for (const list of this.element.querySelectorAll(["documents", "rows"].includes(result.table?.kind) ? ".answer ol, .sources" : ".sources")) {
      shorten(list, list.matches(".sources") ? MOST_SOURCES : MOST_ITEMS);
    }
    if (result.table || this.#grid) this.#survey().finish(result, (column) => this.#waysOn.addColumn(result, column));
    this.keep(steps);
  }
}

/** What is to be approved: the latest step with an output, and any that ran beside it. */
function lastWork(steps) {
  const round = ({ order }) => String(order.slice(0, -1));
  const written = steps.filter((step) => step.output && step.kind !== "routing");
  return written.filter((step) => round(step) === round(written.at(-1)));
}

function shorten(list, most) {
  const rest = [...list.children].slice(most);
  if (rest.length < 2) return;
  for (const item of rest) item.hidden = true;
  const showAll = ({ target }) => {
    for (const item of rest) item.hidden = false;
    rest[0].querySelector("button")?.focus();
    target.remove();
  };
  list.after(el("button.link.more", { onclick: showAll }, `Show all ${list.childElementCount.toLocaleString("en")}`));
}

const draft = (name, content) => el("div.draft", {}, el("p.note", {}, `${name}, draft`), content);

/** Each step says why it fell short. A survey that was too costly names a command, where the page has a button. */
function shortfall({ steps, estimate }) {
  const sampled = () => `This is from a sample, so any list or count may be short. Reading all ${count(estimate.documents, "document")} takes ${cost(estimate)}.`;
  const cause = ({ error }) => (estimate?.command && error.includes(estimate.command) ? sampled() : withoutWebPage(error));
  return [...new Set(steps.filter(({ error }) => error).map(cause))].join(" ") || "Some of the work failed, so this answer is partial.";
}

const status = (name, label = statusName(name)) => el("span.status", { "data-status": name }, label);

const notice = (kind, text, buttons) => el(`div.notice.${kind}`, { role: "status" }, el("div", {}, markdown(text)), buttons);

function figures({ workflow, workflow_type, total_elapsed_seconds, usage }) {
  const tokens = usage.model_calls && count(usage.input_tokens + usage.output_tokens, "token");
  const all = [workflow || workflow_type, duration(total_elapsed_seconds), count(usage.model_calls, "model call"), tokens];
  return el("span", {}, all.filter(Boolean).join(" · "));
}

/** How the question was understood, and which documents it could draw on. */
function reading({ query, question, filters }) {
  const scope = partsOf(filters).map(({ label }) => el("span.chip.scoped", {}, isolated(label)));
  return [
    question.trim() !== query.trim() && el("p.note.reading", {}, "Read as: ", isolated(question)),
    scope.length && el("p.note.chips.scope", {}, "Only", scope),
  ];
}

const source = (citation) =>
  el(
    "li",
    {},
    el(
      "button.source",
      { onclick: () => showPassage(citation) },
      el("span", {}, el("span.number", {}, String(citation.number)), placeOf(citation)),
      prose("small", {}, citation.date && `${citation.date} · `, briefRelatives(citation), quotesOf(citation).map((quote) => unmarked(quote, citation)).join(" … ")),
    ),
  );
