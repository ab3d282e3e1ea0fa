// The side panel: a passage with its quote highlighted, or an entity's facts.

import { api } from "./api.js";
import { byId, count, el, fill } from "./dom.js";

let latest = 0;

/** `passage` is a citation, which holds its own text, or anything with a `passage_id`. */
export function showPassage(passage) {
  show(passage.document, async () => {
    const found = passage.text ? passage : (await api.passage(passage.passage_id)).sources[0];
    const at = passage.quote ? found.text.indexOf(passage.quote) : -1;
    const text =
      at < 0
        ? found.text
        : [found.text.slice(0, at), el("mark", {}, passage.quote), found.text.slice(at + passage.quote.length)];
    return [el("p.dim", {}, found.location), el("blockquote.passage", {}, text)];
  });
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
  const [panel, body, turn] = [byId("panel"), byId("panel-body"), ++latest];
  byId("panel-title").textContent = title;
  fill(body, el("p.dim", {}, "Loading…"));
  if (!panel.open) panel.showModal();
  byId("close").focus();
  const content = await load().catch((error) => el("p.error", {}, error.message));
  if (turn !== latest) return;
  fill(body, content).querySelector("mark")?.scrollIntoView({ block: "center" });
}

byId("close").onclick = () => byId("panel").close();
byId("panel").onclick = (event) => event.target === event.currentTarget && event.target.close();
