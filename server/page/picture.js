// How the searches got from the question to the evidence. Nodes are buttons, so the keyboard reaches them;
// the lines are drawn behind them, wherever the layout puts them.

import { count, el } from "./dom.js";
import { entityChip, showPassage } from "./panel.js";

const SVG = "http://www.w3.org/2000/svg";
const MOST_PASSAGES = 10;
const UNCITED_PASSAGES = 3;

export function picture(result) {
  const nodes = trace(result);
  if (nodes.length < 2) return null;
  const lines = document.createElementNS(SVG, "svg");
  lines.setAttribute("aria-hidden", "true");
  const layers = [...Map.groupBy(nodes, (node) => node.depth).values()];
  const figure = el("div.picture", {}, lines, layers.map((layer) => el("div.layer", {}, layer.map((node) => node.element))));
  new ResizeObserver(() => draw(figure, lines, nodes)).observe(figure);
  return figure;
}

/** A tree from the question, each node after its parent and beside its siblings. */
function trace({ steps, citations }) {
  const reached = new Map();
  for (const search of steps.flatMap((step) => step.metadata.searches ?? [])) {
    for (const passage of search.passages) {
      if (!reached.has(passage.passage_id)) reached.set(passage.passage_id, { passage, search });
    }
  }
  const cited = new Map(citations.map((citation) => [citation.passage_id, citation]));
  const root = { element: el("span.chip.start", {}, "Question"), depth: 0, children: new Map() };
  const child = (parent, key, make) => {
    if (!parent.children.has(key)) {
      parent.children.set(key, { element: make(), parent, depth: parent.depth + 1, children: new Map() });
    }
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
    const theme = search.themes.find((each) => each.passage_ids.includes(id));
    let parent = root;
    if (passage.via) {
      const known = reached.has(from) && ![id, ...visited].includes(from);
      parent = entity(known ? add(from, [id, ...visited]) : root, passage.via.entity);
    } else if (theme) {
      const label = [theme.name, el("small", {}, count(theme.documents, "document"))];
      parent = child(root, `theme ${theme.name}`, () => el("span.chip.theme", {}, label));
    } else if (named) {
      parent = entity(root, named);
    }
    placed.set(id, child(parent, id, () => passageNode(passage, cited.get(id))));
    return placed.get(id);
  };
  const shown = cited.size ? [...cited.keys()] : [...reached.keys()].slice(0, UNCITED_PASSAGES);
  for (const id of shown.filter((each) => reached.has(each)).slice(0, MOST_PASSAGES)) add(id);
  // A passage that no entity led to still shows what it is about, unless that is in the picture already.
  for (const [id, node] of placed) {
    const [main] = reached.get(id).passage.entities;
    const isBare = !node.children.size && !node.parent.element.matches(".entity");
    if (main && isBare && !drawn.has(main)) entity(node, main).aside = true;
  }

  const nodes = [root];
  for (const node of nodes) nodes.push(...node.children.values());
  return nodes;
}

function passageNode(passage, citation) {
  const heading = passage.title.split(" > ").pop() || passage.location;
  return el(
    citation ? "button.source.cited" : "button.source",
    { onclick: () => showPassage(citation ?? passage) },
    el("span", {}, citation && el("span.number", {}, String(citation.number)), heading),
    el("small", {}, passage.document),
  );
}

function draw(figure, lines, nodes) {
  const frame = figure.getBoundingClientRect();
  const across = getComputedStyle(figure).flexDirection === "row";
  const edge = (node, leaving) => {
    const box = node.element.getBoundingClientRect();
    const [x, y] = across ? [leaving, 0.5] : [0.5, leaving];
    return [box.left - frame.left + figure.scrollLeft + box.width * x, box.top - frame.top + box.height * y];
  };
  const paths = nodes.slice(1).map((node) => {
    const [[x1, y1], [x2, y2]] = [edge(node.parent, 1), edge(node, 0)];
    const [x, y] = [(x1 + x2) / 2, (y1 + y2) / 2];
    const path = document.createElementNS(SVG, "path");
    path.setAttribute("d", `M${x1} ${y1}C${across ? [x, y1, x, y2] : [x1, y, x2, y]} ${x2} ${y2}`);
    path.classList.toggle("aside", Boolean(node.aside));
    return path;
  });
  lines.replaceChildren(...paths);
}
