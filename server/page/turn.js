// One question and its run: drafts while it goes on, then the checked answer and how it was made.

import { count, duration, el, fill } from "./dom.js";
import { markdown } from "./markdown.js";
import { place, showPassage } from "./panel.js";
import { picture } from "./picture.js";
import { timeline } from "./timeline.js";

const NO_USAGE = { model_calls: 0, input_tokens: 0, output_tokens: 0 };
const HEADLINES = {
  partial: () => "Some of the work failed, so this answer is partial.",
  limit_reached: (result) => `Stopped at the limit ${result.stop_reason}. This is the work so far.`,
  timed_out: (result) => `Stopped at the time limit ${result.stop_reason}. This is the work so far.`,
  failed: (result) => result.error,
  cancelled: () => "This run was cancelled.",
  paused: (result) => `Waiting for approval. To go on: graphcrew runs resume ${result.run_id}`,
  interrupted: (result) => `This run was interrupted. To finish it: graphcrew runs resume ${result.run_id}`,
};

export class Turn {
  #steps = new Map();
  #drafts = new Map();
  #frame = 0;
  #facts = el("p.facts.dim", {});
  #answer = el("div.answer", { "aria-busy": "true" });
  #making = el("div.making", {});

  constructor(query) {
    this.element = el("article.turn", {}, el("h2", {}, query), this.#facts, this.#answer, this.#making);
  }

  note(event) {
    if (event.type === "text_delta") {
      const draft = this.#drafts.get(event.step_id) ?? { name: event.agent_name, text: "" };
      this.#drafts.set(event.step_id, { ...draft, text: draft.text + event.text });
      this.#frame ||= requestAnimationFrame(() => this.#showDrafts());
      return;
    }
    const step = this.#steps.get(event.step_id);
    if (event.type === "agent_started") this.#start(event);
    else if (event.type === "tool_call") step?.metadata.tools.push(event.tool_name);
    else if (event.type === "agent_completed") this.#steps.set(event.step_id, { ...event.step, order: step?.order ?? event.step.order });
    else return;
    fill(this.#making, section("Steps", timeline([...this.#steps.values()])));
  }

  /** A step's true place comes only when it ends. Until then it stands beside whatever else is running. */
  #start({ step_id, agent_name }) {
    const steps = [...this.#steps.values()];
    const beside = steps.find((step) => step.status === "running");
    if (!beside) this.#drafts.clear();
    this.#steps.set(step_id, {
      agent_name,
      order: [beside?.order[0] ?? `round ${steps.length}`, steps.length],
      status: "running",
      started_at: Date.now() / 1000,
      elapsed_seconds: 0,
      usage: NO_USAGE,
      metadata: { tools: [] },
    });
  }

  #showDrafts() {
    this.#frame = 0;
    const drafts = [...this.#drafts.values()];
    fill(this.#answer, drafts.map(({ name, text }) => el("div.draft", {}, el("p.note", {}, `${name}, draft`), markdown(text))));
  }

  finish(result) {
    cancelAnimationFrame(this.#frame);
    const { usage, citations, steps } = result;
    const cite = (number) => {
      const citation = citations.find((each) => each.number === number);
      const label = citation && `Citation ${number}: ${citation.document}`;
      return citation && el("button.number", { "aria-label": label, title: label, onclick: () => showPassage(citation) }, String(number));
    };
    const facts = [
      result.workflow || result.workflow_type,
      duration(result.total_elapsed_seconds),
      count(usage.model_calls, "model call"),
      usage.model_calls && count(usage.input_tokens + usage.output_tokens, "token"),
    ];
    fill(
      this.#facts,
      el("span.status", { "data-status": result.status }, result.status.replace("_", " ")),
      facts.filter(Boolean).join(" · "),
    );
    const headline = HEADLINES[result.status]?.(result);
    fill(
      this.#answer,
      headline && el(result.status === "failed" ? "p.error" : "p.warning", {}, headline),
      markdown(result.answer, { unsupported: result.unsupported, cite }),
    ).removeAttribute("aria-busy");
    fill(
      this.#making,
      section("Sources", citations.length && el("ol.plain.sources", {}, citations.map(source))),
      section("Path to the evidence", picture(result)),
      section("Steps", steps.length && timeline(steps)),
    );
  }
}

const section = (title, content) => content && el("section", {}, el("h3", {}, title), content);

const source = (citation) =>
  el(
    "li",
    {},
    el(
      "button.source",
      { onclick: () => showPassage(citation) },
      el("span", {}, el("span.number", {}, String(citation.number)), place(citation)),
      el("small", {}, citation.quote),
    ),
  );
