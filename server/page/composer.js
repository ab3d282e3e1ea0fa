// The box in which a question is written, with its choices.

import { byId, el, fill } from "./dom.js";
import { library } from "./library.js";
import { scope, setScope } from "./scope.js";

export const question = byId("question");
const workflow = byId("workflow");

let served = { workflows: [], model: null };
let state = { running: false, followsUp: false };

export const chosenWorkflow = () => served.workflows.find(({ name }) => name === workflow.value) ?? {};

export function offerWorkflows(catalog) {
  served = catalog;
  const option = ({ name, description, available, reason }) =>
    el("option", { value: name, title: reason || description, disabled: !available }, name, reason && `: ${reason.split(". ")[0]}`);
  fill(workflow, served.workflows.map(option)).value = served.default;
}

/** The fields of a request besides the question. */
export function choices() {
  const searching = chosenWorkflow().searches && { ...scope, verify: byId("verify").checked };
  return { workflow: workflow.value, ...searching };
}

/** A follow-up goes on as this run did. But a survey by name runs at any cost, so only the user chooses it. */
export function chooseAs(result) {
  if (served.workflows.some(({ name, available }) => available && name === result.workflow && name !== "survey")) workflow.value = result.workflow;
  setScope(result.filters);
}

/** Stop has a place of its own, so that the second half of a double click on Ask does not land on it. */
export function showControls(changes) {
  const { running, followsUp } = Object.assign(state, changes);
  const { description, searches = true } = chosenWorkflow();
  if (!running && document.activeElement === byId("stop")) question.focus();
  byId("stop").hidden = !running;
  byId("send").ariaDisabled = running || null;
  byId("narrow").hidden = !searches || !library.documents;
  byId("verifying").hidden = !searches || !served.model;
  byId("scope").classList.toggle("unused", !searches);
  byId("about").textContent = description ?? "";
  question.placeholder = followsUp ? "Ask a follow-up" : searches ? "Ask a question" : "Give a task";
}

question.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("ask").requestSubmit();
};
