// The panel's view of an entity: its facts with their sources, its neighbours and all its passages.

import { api } from "./api.js";
import { el, paged, prose, section } from "./dom.js";
import { entityChip, passageLink } from "./links.js";
import { unmarked } from "./quoting.js";
import { count } from "./words.js";

const PASSAGES = 25;

export const entityView = { title: (name) => name, content };

async function content(name) {
  const load = (offset) => api.entity(name, { offset, limit: PASSAGES });
  const profile = await load(0);
  const { entity, aliases, facts = [], relationships } = profile;
  if (!entity) return el("p", {}, "The index has no entity of this name.");
  const passagesOf = ({ sources }) => ({ items: sources, total: entity.mentions });
  const fact = (each) => [prose("p", {}, unmarked(each.text, each)), passageLink({ ...each, text: null, quote: each.text })];
  // A sentence that does not name both ends says "it" or "she" of one, which only its passage explains.
  const neighbour = ({ source, target, description, passage_id, document }) => [
    entityChip(source === entity.name ? target : source),
    passage_id && [" ", el("small", {}, passageLink({ passage_id, document, quote: description }, document ?? "Source"))],
    [source, target].every((end) => description.toLowerCase().includes(end.toLowerCase())) && prose("p.dim", {}, unmarked(description, { document })),
  ];
  return [
    el("p.dim", {}, `${entity.type.toLowerCase()} · in ${count(entity.mentions, "passage")}`, aliases.length && ` · also ${aliases.join(", ")}`),
    section("Facts", list("ul.plain.statements", facts, fact)),
    section("Linked to", list("ul.plain", relationships, neighbour)),
    section("Passages", paged("ul.plain.mentions", passagesOf(profile), (offset) => load(offset).then(passagesOf), (each) => passageLink(each))),
  ];
}

const list = (selector, items, render) => items.length && el(selector, {}, items.map((item) => el("li", {}, render(item))));
