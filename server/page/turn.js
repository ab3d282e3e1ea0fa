// One question and its run: drafts while it goes on, then the checked answer and how it was made.

import { count, duration, el, fill } from "./dom.js";
import { markdown } from "./markdown.js";
import { place, showPassage } from "./panel.js";
import { unmarked } from "./passage.js";
import { picture } from "./picture.js";
import { timeline } from "./timeline.js";

const NO_USAGE = { model_calls: 0, input_tokens: 0, output_tokens: 0 };
const HEADLINES = {
  partial: () => "Some of the work failed, so this answer is partial.",
  limit_reached: (result) => `Stopped at the limit ${result.stop_reason}. This is the work so far.`,
  timed_out: (result) => `Stopped at the time limit ${result.stop_reason}. This is the work so far.`,
  failed: (result) => result.error,
  cancelled: () => "This run was cancelled.",
  paused: (result) => `Waiting for approval before ${result.paused_before.join(" and ")}.`,
  interrupted: () => "This run was interrupted. Its finished steps are kept.",
};
const WAYS_ON = { paused: "Approve", interrupted: "Resume", failed: "Try again" };

export class Turn {
  #steps = new Map();
  #drafts = new Map();
  #frame = 0;
  #facts = el("p.facts.dim", {});
  #answer = el("div.answer", { "aria-busy": "true" });
  #making = el("div.making", {});
  #resume;

  /** `resume(result)` carries on a run that has stopped short. */
  constructor(query, resume) {
    this.#resume = resume;
    this.element = el("article.turn", { tabindex: -1 }, el("h2", {}, query), this.#facts, this.#answer, this.#making);
  }

  /** Bring it into view, with its citations next for the keyboard. */
  visit() {
    this.element.focus({ preventScroll: true });
    this.element.scrollIntoView();
  }

  note(event) {
    if (event.type === "run_started") {
      this.#steps.clear();
      this.#drafts.clear();
      fill(this.#facts, status("running"));
      fill(this.#answer).setAttribute("aria-busy", "true");
      return;
    }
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

  #settle(...content) {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    fill(this.#answer, content).removeAttribute("aria-busy");
  }

  lose() {
    fill(this.#facts);
    fill(this.#making);
    const reload = el("button", { onclick: () => location.reload() }, "Reload");
    this.#settle(notice("error", "The connection to the server was lost.", reload));
  }

  finish(result) {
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
    fill(this.#facts, status(result.status), facts.filter(Boolean).join(" · "));
    const headline = HEADLINES[result.status]?.(result);
    const wayOn = WAYS_ON[result.status];
    const button = wayOn && el("button", { onclick: () => this.#resume(result) }, wayOn);
    this.#settle(
      headline && notice(result.status === "failed" ? "error" : "warning", headline, button),
      // What is to be approved is the last step's work.
      markdown(result.answer || (result.status === "paused" && steps.findLast((step) => step.output)?.output) || "", {
        unsupported: result.unsupported,
        cite,
      }),
    );
    fill(
      this.#making,
      section("Sources", citations.length && el("ol.plain.sources", {}, citations.map(source))),
      section(citations.length ? "Path to the evidence" : "What was searched", picture(result)),
      section("Steps", steps.length && timeline(steps)),
    );
  }
}

const status = (name) => el("span.status", { "data-status": name }, name.replace("_", " "));

const notice = (kind, text, button) => el(`div.notice.${kind}`, { role: "status" }, el("div", {}, markdown(text)), button);

const section = (title, content) => content && el("section", {}, el("h3", {}, title), content);

const source = (citation) =>
  el(
    "li",
    {},
    el(
      "button.source",
      { onclick: () => showPassage(citation) },
      el("span", {}, el("span.number", {}, String(citation.number)), place(citation)),
      el("small", {}, unmarked(citation.quote)),
    ),
  );
