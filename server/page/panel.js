// The side panel: a passage with its quote highlighted, or an entity's facts.

import { api } from "./api.js";
import { byId, count, el, fill } from "./dom.js";
import { passageText } from "./passage.js";

const panel = byId("panel");
const room = matchMedia("(min-width: 75rem)"); // For the panel to stand beside the answer, not over it.

let latest = 0;
let opener = null;

/** `passage` is a citation, which holds its own text, or anything with a `passage_id`. */
export function showPassage(passage) {
  show(passage.document, async () => {
    const found = passage.text ? passage : (await api.passage(passage.passage_id)).sources[0];
    const around = el("div", {});
    // A citation outlives its passage, which an update may have taken from the index.
    api.passage(passage.passage_id).then((placed) => fill(around, surroundings(placed)), () => {});
    return [el("p.dim", {}, found.location), el("blockquote.passage", {}, passageText(found.text, passage.quote)), around];
  });
}

function surroundings({ sources: [{ document, entities }], previous_id, next_id }) {
  const turnTo = (passage_id, label) =>
    passage_id && el("button.link", { onclick: () => showPassage({ passage_id, document }) }, label);
  return [
    el("p.paging", {}, turnTo(previous_id, "← Previous passage"), turnTo(next_id, "Next passage →")),
    entities.length && [el("h3", {}, "Entities"), el("div.chips", {}, entities.map(entityChip))],
  ];
}

export function showEntity(name) {
  show(name, async () => {
    const { entity, aliases, relationships, sources } = await api.entity(name);
    if (!entity) return el("p", {}, "The index has no entity of this name.");
    const other = (link) => (link.source === entity.name ? link.target : link.source);
    const also = aliases.length && ` · also ${aliases.join(", ")}`;
    return [
      el("p.dim", {}, `${entity.type.toLowerCase()} · in ${count(entity.mentions, "passage")}`, also),
      el("p", {}, entity.description),
      list("Linked to", relationships, (link) => [entityChip(other(link)), el("p.dim", {}, link.description)]),
      list("Passages", sources, (each) => el("button.link", { onclick: () => showPassage(each) }, place(each))),
    ];
  });
}

export const entityChip = (name) => el("button.chip.entity", { onclick: () => showEntity(name) }, name);

export const place = (passage) => `${passage.document} · ${passage.location}`;

const list = (title, items, render) =>
  items.length && [el("h3", {}, title), el("ul.plain", {}, items.map((item) => el("li", {}, render(item))))];

async function show(title, load) {
  const [body, turn] = [byId("panel-body"), ++latest];
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  byId("panel-title").textContent = title;
  fill(body, el("p.dim", {}, "Loading…"));
  if (!panel.open) room.matches ? panel.show() : panel.showModal();
  opener?.scrollIntoView({ block: "nearest" }); // The answer has just become narrower.
  byId("close").focus();
  const content = await load().catch((error) => el("p.error", {}, error.message));
  if (turn !== latest) return;
  fill(body, content).querySelector("mark")?.scrollIntoView({ block: "center" });
}

export function closePanel() {
  if (!panel.open) return;
  const hadFocus = panel.contains(document.activeElement);
  panel.close();
  if (hadFocus) opener?.focus();
}

byId("close").onclick = room.onchange = closePanel;
panel.onclick = ({ target }) => target === panel && closePanel();
addEventListener("keydown", ({ key }) => key === "Escape" && closePanel());
