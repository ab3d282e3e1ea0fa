// How the searches got from the question to the evidence: a tree of paths, and the themes.

import { el, isolated, prose } from "./dom.js";
import { entityChip, showPassage } from "./links.js";
import { count } from "./words.js";

const UNCITED_PASSAGES = 3;

const searchesOf = (result) => result.steps.flatMap((step) => step.metadata.searches ?? []);
const byPassage = (items) => new Map(items.map((item) => [item.passage_id, item]));

/** Every theme that the searches found, each with the citations that it gave. */
export function themes(result) {
  const found = new Map(searchesOf(result).flatMap((search) => search.themes.map((theme) => [`${theme.name} ${theme.passage_ids}`, theme])));
  const [cited, passages] = [byPassage(result.citations), byPassage(searchesOf(result).flatMap((search) => search.passages))];
  const card = ({ name, documents, passage_ids }) => {
    const own = passage_ids.filter((id) => cited.has(id));
    const shown = own.length ? own : passage_ids.filter((id) => passages.has(id)).slice(0, 1);
    const nodes = shown.map((id) => passageNode(passages.get(id) ?? cited.get(id), cited.get(id)));
    return el("li.theme", {}, prose("b", {}, name), el("small", {}, count(documents, "document")), nodes);
  };
  return found.size && el("ul.plain.themes", {}, [...found.values()].map(card));
}

/** Nested lists, which the style sheet lays out across a wide screen and down a narrow one. */
export function picture(result) {
  const root = trace(result);
  const branch = ({ element, children, aside }) =>
    el(aside ? "li.aside" : "li", {}, element, children.size && el("ul.plain", {}, [...children.values()].map(branch)));
  return root.children.size && el("ul.plain.picture", {}, branch(root));
}

function trace(result) {
  const reached = new Map();
  for (const search of searchesOf(result).filter((each) => !each.themes.length)) {
    for (const passage of search.passages) {
      if (!reached.has(passage.passage_id)) reached.set(passage.passage_id, { passage, search });
    }
  }
  const cited = byPassage(result.citations);
  const root = { element: el("span.chip.start", {}, "Question"), children: new Map() };
  const child = (parent, key, make) => {
    if (!parent.children.has(key)) parent.children.set(key, { element: make(), parent, children: new Map() });
    return parent.children.get(key);
  };
  const drawn = new Set();
  const entity = (parent, name) => {
    drawn.add(name);
    return child(parent, name, () => entityChip(name));
  };

  const placed = new Map();
  const add = (id, visited = []) => {
    if (placed.has(id)) return placed.get(id);
    const { passage, search } = reached.get(id);
    const from = passage.via?.passage_id;
    const named = passage.entities.find((name) => search.entities.includes(name));
    let parent = root;
    if (passage.via) {
      const known = reached.has(from) && ![id, ...visited].includes(from);
      parent = entity(known ? add(from, [id, ...visited]) : root, passage.via.entity);
    } else if (named) {
      parent = entity(root, named);
    }
    placed.set(id, child(parent, id, () => passageNode(passage, cited.get(id))));
    return placed.get(id);
  };
  const shown = cited.size ? [...cited.keys()] : [...reached.keys()].slice(0, UNCITED_PASSAGES);
  for (const id of shown.filter((each) => reached.has(each))) add(id);
  // A passage that no entity led to still shows what it is about, unless that is in the picture already.
  for (const [id, node] of placed) {
    const [main] = reached.get(id).passage.entities;
    const isBare = !node.children.size && !node.parent.element.matches(".entity");
    if (main && isBare && !drawn.has(main)) entity(node, main).aside = true;
  }
  return root;
}

function passageNode(passage, citation) {
  const heading = passage.title.split(" > ").pop() || passage.location;
  return el(
    citation ? "button.source.cited" : "button.source",
    { onclick: () => showPassage(citation ?? passage) },
    el("span", {}, citation && el("span.number", {}, String(citation.number)), isolated(heading)),
    el("small", {}, isolated(passage.document)),
  );
}
