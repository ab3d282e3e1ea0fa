// A run's steps from top to bottom, with those that ran at once side by side.

import { el, fill, keepingFocus, prose } from "./dom.js";
import { briefRelatives, citedText, passageLink } from "./links.js";
import { count, duration, spoken, statusName, withoutWebPage } from "./words.js";

/** A step keeps its card from one event to the next, so one that is open stays open. */
export class Timeline {
  #cards = new Map();
  element = el("div.timeline", {});

  show(steps) {
    const began = Math.min(...steps.map((step) => step.started_at));
    const span = Math.max(...steps.map((step) => step.started_at + step.elapsed_seconds)) - began || 1;
    const card = (step) => {
      if (!this.#cards.has(step.step_id)) this.#cards.set(step.step_id, el("details.step", {}, el("summary", {}), el("dl", {})));
      const details = this.#cards.get(step.step_id);
      const [summary, list] = details.children;
      fill(summary, headline(step, began, span));
      // Its fields are made when it is opened, which most steps never are.
      summary.onclick = () => fill(list, fields(step));
      if (details.open && details.dataset.status !== step.status) summary.onclick();
      details.dataset.status = step.status;
      return details;
    };
    keepingFocus(() => fill(this.element, rounds(steps, 0, card)));
  }
}

/** A step's `order` is pairs of a round and a lane: one pair for each crew that it is inside. */
function rounds(steps, depth, render) {
  return groups(steps, depth).map((round) =>
    el(
      "div.round",
      {},
      groups(round, depth + 1).map((lane) => {
        const isOwn = (step) => step.order.length <= depth + 2;
        const inner = lane.filter((step) => !isOwn(step));
        return el("div.lane", {}, lane.filter(isOwn).map(render), rounds(inner, depth + 2, render));
      }),
    ),
  );
}

const groups = (steps, depth) => [...Map.groupBy(steps, (step) => step.order[depth]).values()];

function headline(step, began, span) {
  const { usage, metadata } = step;
  const running = step.status === "running";
  const bar = el("span", {});
  if (!running) {
    bar.style.marginLeft = `${(98 * (step.started_at - began)) / span}%`;
    bar.style.width = `${Math.max(2, (98 * step.elapsed_seconds) / span)}%`;
  }
  const tokens = usage && usage.input_tokens + usage.output_tokens;
  const figures = running ? "working…" : duration(step.elapsed_seconds) + (tokens ? ` · ${count(tokens, "token")}` : "");
  const deeds = [
    !running && step.status !== "completed" && statusName(step.status),
    metadata.route && `route: ${metadata.route}`,
    ...new Set(metadata.tools?.map(spoken)),
  ].filter(Boolean);
  return [
    el("b", {}, step.agent_name),
    el("span.dim", {}, figures),
    deeds.length && el("span.deeds", {}, deeds.join(" · ")),
    el("span.track", {}, bar),
  ];
}

function fields(step) {
  const { usage, metadata } = step;
  const field = (name, text, more) => text && [el("dt", {}, name), el("dd", {}, prose("div", {}, text), more)];
  return [
    field("Role", step.description),
    field("Input", step.input_summary),
    field("Read as", metadata.question),
    (metadata.searches ?? []).map((search) =>
      field(`${search.search_type} search`, search.query, el("ul.plain", {}, search.passages.map(found))),
    ),
    step.output && [el("dt", {}, "Output"), el("dd.output", {}, citedText(step.output, step))],
    field("Error", withoutWebPage(step.error)),
    usage
      ? field("Tokens", `${usage.input_tokens} in, ${usage.output_tokens} out, ${count(usage.model_calls, "model call")}`)
      : field("Output", "It comes when the step ends."),
  ];
}

const found = (passage) =>
  el(
    "li",
    {},
    passageLink(passage),
    el("span.dim", {}, " ", briefRelatives(passage), passage.via ? `linked through ${passage.via.entity}` : "matched the question"),
  );
