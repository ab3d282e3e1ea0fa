// The panel's view of an entity: its facts with their sources, its neighbours and all its passages.

import { api } from "./api.js";
import { correctionForm, undoable } from "./corrections.js";
import { el, fill, paged, prose, section } from "./dom.js";
import { library } from "./library.js";
import { entityChip, passageLink } from "./links.js";
import { closePanel } from "./panel.js";
import { count, spoken } from "./words.js";

const PASSAGES = 25;

export const entityView = { title: (name) => name, content };

async function content(name, setTitle) {
  const view = el("div", {});
  /** After a correction, it shows the entity that came of it, and the way to undo it. */
  async function show(wanted, made) {
    const load = (offset) => api.entity(wanted, { offset, limit: PASSAGES });
    const profile = await load(0);
    const corrected = async (correction) => {
      await show(["rename", "merge"].includes(correction.action) ? correction.to : profile.entity.name, correction);
      view.firstChild.focus();
    };
    setTitle(profile.entity?.name ?? wanted);
    fill(
      view,
      made && el("p.corrected", { tabindex: -1 }, undoable(made, () => show(name).then(() => view.querySelector("summary")?.focus()))),
      profile.entity ? described(profile, load, corrected) : !made && el("p", {}, "The index has no entity of this name."),
    );
  }
  await show(name);
  return view;
}

function described(profile, load, corrected) {
  const { entity, aliases, facts = [], namesakes = [], relationships } = profile;
  const passagesOf = ({ sources }) => ({ items: sources, total: entity.mentions });
  const fact = (each) => [prose("p", {}, each.text), passageLink({ ...each, text: null })];
  // A sentence that does not name both ends says "it" or "she" of one, which only its passage explains.
  const neighbour = ({ source, target, description, quote, passage_id, document }) => [
    entityChip(source === entity.name ? target : source),
    passage_id && [" ", el("small", {}, passageLink({ passage_id, document, quote }, document ?? "Source"))],
    [source, target].every((end) => description.toLowerCase().includes(end.toLowerCase())) && prose("p.dim", {}, description),
  ];
  const onMap = el("button.link", { onclick: () => showOnMap(entity.name) }, "Show on the map");
  return [
    el("p.dim", {}, `${spoken(entity.type.toLowerCase())} · in ${count(entity.mentions, "passage")}`, aliases.length && ` · also ${aliases.join(", ")}`),
    el("div.actions", {}, onMap, library.may_correct && correctionForm(profile, corrected)),
    section("Others of this name", namesakes.length && el("div.chips", {}, namesakes.map(({ name }) => entityChip(name)))),
    section("Facts", list("ul.plain.statements", facts, fact)),
    section("Linked to", list("ul.plain", relationships, neighbour)),
    section("Passages", paged("ul.plain.mentions", passagesOf(profile), (offset) => load(offset).then(passagesOf), (each) => passageLink(each))),
  ];
}

async function showOnMap(name) {
  await closePanel();
  const before = location.hash;
  location.hash = new URLSearchParams({ explore: name });
  if (location.hash === before) dispatchEvent(new HashChangeEvent("hashchange", { oldURL: location.href }));
}

const list = (selector, items, render) => items.length && el(selector, {}, items.map((item) => el("li", {}, render(item))));
