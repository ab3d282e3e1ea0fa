// A run's steps from top to bottom, with those that ran at once side by side.

import { count, duration, el } from "./dom.js";
import { place, showPassage } from "./panel.js";

export function timeline(steps) {
  const began = Math.min(...steps.map((step) => step.started_at));
  const span = Math.max(...steps.map((step) => step.started_at + step.elapsed_seconds)) - began || 1;
  return el("div.timeline", {}, rounds(steps, 0, (step) => card(step, began, span)));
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

function card(step, began, span) {
  const { usage, metadata } = step;
  const running = step.status === "running";
  const bar = el("span", {});
  if (!running) {
    bar.style.marginLeft = `${(98 * (step.started_at - began)) / span}%`;
    bar.style.width = `${Math.max(2, (98 * step.elapsed_seconds) / span)}%`;
  }
  const tokens = usage.input_tokens + usage.output_tokens;
  const figures = running ? "working…" : duration(step.elapsed_seconds) + (tokens ? ` · ${count(tokens, "token")}` : "");
  const deeds = [
    !running && step.status !== "completed" && step.status.replace("_", " "),
    metadata.route && `route: ${metadata.route}`,
    ...new Set(metadata.tools ?? []),
  ].filter(Boolean);
  const field = (name, ...values) => values[0] && [el("dt", {}, name), el("dd", {}, values)];
  return el(
    "details.step",
    { "data-status": step.status },
    el(
      "summary",
      {},
      el("b", {}, step.agent_name),
      el("span.dim", {}, figures),
      deeds.length && el("span.deeds", {}, deeds.join(" · ")),
      el("span.track", {}, bar),
    ),
    el(
      "dl",
      {},
      field("Input", step.input_summary),
      field("Read as", metadata.question),
      (metadata.searches ?? []).map((search) =>
        field(`${search.search_type} search`, search.query, el("ul.plain", {}, search.passages.map(found))),
      ),
      field("Output", step.output),
      field("Error", step.error),
      field("Tokens", `${usage.input_tokens} in, ${usage.output_tokens} out, ${count(usage.model_calls, "model call")}`),
    ),
  );
}

const found = (passage) =>
  el(
    "li",
    {},
    el("button.link", { onclick: () => showPassage(passage) }, place(passage)),
    el("span.dim", {}, passage.via ? ` linked through ${passage.via.entity}` : " matched the question"),
  );
