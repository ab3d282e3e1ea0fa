// One question and its run: drafts while it goes on, then the checked answer and how it was made.

import { action, el, fill, isolated, prose, section } from "./dom.js";
import { exportAnswer } from "./export.js";
import { placeOf, remark, showPassage } from "./links.js";
import { markdown } from "./markdown.js";
import { picture, themes } from "./picture.js";
import { quotesOf, unmarked } from "./quoting.js";
import { partsOf } from "./scope.js";
import { Timeline } from "./timeline.js";
import { count, duration, limitName, statusName, withoutCommand, withoutWebPage } from "./words.js";

const CUT = "The model's reply was cut short, as at its length limit, so this answer may be incomplete.";
const HEADLINES = {
  partial: () => "Some of the work failed, so this answer is partial.",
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
  #steps = new Map();
  #working = new Set();
  #drafts = new Map();
  #frame = 0;
  #facts = el("p.facts.dim", {});
  #notices = el("div", {});
  #answer = el("div.answer", { "aria-busy": "true" });
  #remarks = el("div", {});
  #evidence = el("div", {});
  #timeline = new Timeline();
  #waysOn;

  /** `waysOn` has `resume`, `retry` and `refuse`, which each take the run's result. */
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

  note(event) {
    if (event.type === "run_started") return this.#begin();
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

  /** After a broken connection the events come again from the first, and the steps on screen stay. */
  #begin() {
    this.hasStarted = true;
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
    fill(this.#answer, drafts.map(({ name, text }) => el("div.draft", {}, el("p.note", {}, `${name}, draft`), markdown(text))));
  }

  lose(isReconnecting) {
    const reload = !isReconnecting && el("button", { onclick: () => location.reload() }, "Reload");
    fill(this.#facts, status("running", isReconnecting ? "reconnecting" : "disconnected"));
    fill(this.#notices, notice("warning", `The connection to the server was lost.${reload ? "" : " Reconnecting…"}`, reload));
  }

  finish(result) {
    const { citations, steps } = result;
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    this.hasStarted = true;
    this.#steps = new Map(steps.filter((step) => step.status === "completed").map((step) => [step.step_id, step]));

    const isCut = ["completed", "partial"].includes(result.status) && steps.some(wasCut);
    const headline = isCut ? CUT : HEADLINES[result.status]?.(result);
    const lines = result.notices;
    const buttons = Object.entries(WAYS_ON[result.status] ?? {}).map(([label, way]) => action("button", label, () => this.#waysOn[way](result)));
    const exporting = result.answer && el("button.link", { onclick: () => exportAnswer(result, [headline, ...lines.map(withoutCommand)].filter(Boolean)) }, "Export");
    fill(this.#facts, isCut ? status("partial", "cut short") : status(result.status), figures(result), exporting);
    fill(
      this.#notices,
      reading(result),
      headline && notice(result.status === "failed" ? "error" : "warning", headline, buttons),
    );
    fill(this.#remarks, lines.map((line) => el("p.notice.remark", {}, remark(line))));
    // What is to be approved is the last step's work.
    const text = result.answer || (result.status === "paused" && steps.findLast((step) => step.output)?.output) || "";
    fill(this.#answer, markdown(text, { unsupported: result.unsupported, cite: (number) => marker(citations, number) }));
    this.#answer.removeAttribute("aria-busy");
    fill(
      this.#evidence,
      section("Sources", citations.length && el("ol.plain.sources", {}, citations.map(source))),
      section(citations.length ? "Path to the evidence" : "What was searched", picture(result)),
      section("Themes", themes(result)),
    );
    this.#timeline.show(steps);
  }
}

// A step is also `truncated` when the result of a user's own tool was shortened, which cuts no reply.
const wasCut = ({ metadata, error }) => metadata.truncated && (error || metadata.searches || !metadata.tools);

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

function marker(citations, number) {
  const citation = citations.find((each) => each.number === number);
  const label = citation && `Citation ${number}: ${citation.document}`;
  return citation && el("button.number", { "aria-label": label, title: label, onclick: () => showPassage(citation) }, String(number));
}

const source = (citation) =>
  el(
    "li",
    {},
    el(
      "button.source",
      { onclick: () => showPassage(citation) },
      el("span", {}, el("span.number", {}, String(citation.number)), placeOf(citation)),
      prose("small", {}, citation.date && `${citation.date} · `, quotesOf(citation).map(unmarked).join(" … ")),
    ),
  );
