// Correcting an entity, and the panel's view of the corrections in force.

import { api } from "./api.js";
import { action, announce, debounced, el, fill, prose } from "./dom.js";

const TYPES = ["PERSON", "ORGANIZATION", "GEO", "CONCEPT"];
const ACTIONS = {
  rename: { label: "Rename", field: "New name" },
  retype: { label: "Change its type", field: "Type" },
  merge: { label: "Merge into another", field: "The entity to keep" },
  split: { label: "Split in two", field: "File or folder in which it is another thing" },
  detach: { label: "Split off an alias", field: "Alias" },
  hide: { label: "Hide" },
};

export const graphChanges = new EventTarget();
export const correctionsView = { title: () => "Corrections", content };

function changed(text) {
  announce(text);
  graphChanges.dispatchEvent(new Event("change"));
}

/** A correction's line. `then` is called once it has been undone. */
export const undoable = ({ number, text }, then) => [
  prose("span", {}, `${text}. `),
  action("button.link", "Undo", async () => {
    await api.undo(number);
    changed(`Undone: ${text}.`);
    await then();
  }),
];

async function content() {
  const list = el("div", { tabindex: -1 });
  async function refresh() {
    const made = (await api.corrections()).reverse();
    const row = (each) => el("li", {}, undoable(each, () => refresh().then(() => list.focus())));
    fill(list, made.length ? el("ul.plain", {}, made.map(row)) : el("p", {}, "None is in force."));
  }
  await refresh();
  return [el("p.dim", {}, "They hold for everyone, and outlast updates of the index. To make one, open an entity's facts."), list];
}

/** `then` gets the correction that was made. */
export function correctionForm({ entity: { name }, aliases, sources }, then) {
  const offered = Object.entries(ACTIONS).filter(([kind]) => kind !== "detach" || aliases.length);
  const choice = el("select", { "aria-label": "Correction", onchange: showFields }, offered.map(([value, { label }]) => el("option", { value }, label)));
  const suggestions = el("datalist", { id: "suggestions" });
  const [value, title] = [el("input", { dir: "auto", list: "suggestions", autocomplete: "off" }), el("input", { dir: "auto" })];
  const fields = el("div", {});
  const suggest = (values) => fill(suggestions, [...new Set(values)].map((each) => el("option", { value: each })));

  function showFields() {
    const [kind, { field }] = [choice.value, ACTIONS[choice.value]];
    value.value = { rename: name, detach: aliases[0] }[kind] ?? "";
    const places = sources.flatMap(({ document }) => [...[...document.matchAll(/\//g)].map(({ index }) => document.slice(0, index + 1)), document]);
    suggest({ retype: TYPES, split: places, detach: aliases }[kind] ?? []);
    fill(fields, field && el("label", {}, field, value), kind === "split" && el("label", {}, "Its name there (optional)", title));
  }

  value.oninput = debounced(async () => {
    if (choice.value !== "merge" || !value.value.trim()) return;
    const found = await api.map({ search: value.value, limit: 10 }).catch(() => null); // A name can be typed without.
    if (found && choice.value === "merge") suggest(found.entities.map((each) => each.name).filter((each) => each !== name));
  });

  const apply = action("button.primary", "Apply", async () => {
    const [kind, given] = [choice.value, value.value.trim()];
    if (kind !== "hide" && !given) throw new Error(`Fill in “${ACTIONS[kind].field}”.`);
    const own = { split: { to: title.value.trim(), documents: [given] }, detach: { action: "split", name: given }, hide: {} }[kind] ?? { to: given };
    const made = await api.correct({ action: kind, name, ...own });
    changed(`${made.text}.`);
    await then(made);
  });
  showFields();
  const onkeydown = ({ key, target, isComposing }) => {
    if (key === "Enter" && target.matches("input") && !isComposing) apply.click();
  };
  return el("details.correcting", {}, el("summary", {}, "Correct"), el("div", { onkeydown }, choice, fields, suggestions, apply));
}
