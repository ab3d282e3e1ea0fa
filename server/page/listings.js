// What the explorer lists beside its map. All that a pointer can do on the map, a keyboard can do here.

import { el, isolated, prose } from "./dom.js";
import { communityColour } from "./drawing.js";
import { passageLink } from "./links.js";
import { openView } from "./panel.js";
import { count, spoken } from "./words.js";

const COMMUNITIES = 7;
const ENTITIES = 30;

// A list is redrawn as the map moves, and keeps the length that it was given.
const lengths = { communities: COMMUNITIES, entities: ENTITIES };

const heading = (...text) => el("h2", { tabindex: -1, "data-key": "heading" }, text);
const button = (selector, key, onclick, ...children) => el(selector, { "data-key": key, onclick }, children);
const about = ({ type, mentions }) => `${spoken(type.toLowerCase())} · ${count(mentions, "passage")}`;
const back = (actions) => button("button.link.clear", "clear", actions.clear, "← Whole map");

function swatch(community) {
  const dot = el("span.swatch", {});
  dot.style.background = communityColour(community);
  return dot;
}

function entityRow(entity, actions, ...more) {
  const row = button("button.row", `entity ${entity.name}`, () => actions.choose(entity.name), swatch(entity.community), isolated(entity.name), el("small", {}, entity.mentions.toLocaleString("en")));
  Object.assign(row, { title: about(entity), ariaLabel: `${entity.name}, ${about(entity)}` });
  row.onpointerenter = row.onfocus = () => actions.point(entity);
  row.onpointerleave = row.onblur = () => actions.point();
  return el("li", {}, row, more);
}

function growing(kind, items, render) {
  const list = el(`ul.plain.${kind}`, {}, items.slice(0, lengths[kind]).map(render));
  const more = button("button.link.more", `more ${kind}`, () => {
    const shown = list.childElementCount;
    list.append(...items.slice(shown, (lengths[kind] = shown + ENTITIES)).map(render));
    list.children[shown].firstChild.focus();
    more.hidden = items.length <= lengths[kind];
  }, "Show more");
  return [list, items.length > lengths[kind] && more];
}

export const entityList = (title, entities, actions) => [
  heading(title),
  growing("entities", entities, (entity) => entityRow(entity, actions)),
];

export function communityList(communities, total, actions) {
  const row = ({ number, names, entities, box }) =>
    el("li", {}, button("button.row", `community ${number}`, () => actions.fit(box), swatch(number), isolated(names.join(", ")), el("small", {}, entities.toLocaleString("en"))));
  return communities.length && [el("h2", { tabindex: -1, "data-key": "communities" }, "Communities", el("small", {}, count(total, "entity", "entities"))), growing("communities", communities, row)];
}

/** The first `view.named` entities are those whose neighbours were asked for. */
export function neighbourhood(view, mayGrow, actions) {
  const [centres, others] = [view.entities.slice(0, view.named), view.entities.slice(view.named)];
  if (!centres.length) return [back(actions), heading("Not on the map"), el("p.dim", {}, "No entity in scope has that name.")];
  const names = centres.map(({ name }) => name);
  const card = (entity) =>
    el(
      "div.card",
      {},
      el("h2.name", { tabindex: -1, "data-key": `name ${entity.name}` }, swatch(entity.community), isolated(entity.name)),
      el("small", {}, about(entity)),
      el(
        "p.actions",
        {},
        button("button.link", `facts ${entity.name}`, () => openView("entity", entity.name), "Facts"),
        button("button.link", `path ${entity.name}`, () => actions.startPath(entity.name), "Path to…"),
        names.length > 1 && button("button.link", `collapse ${entity.name}`, () => actions.expand(names.filter((name) => name !== entity.name)), "Collapse"),
      ),
    );
  const tool = (label, sign, onclick) => el("button.quiet.tool", { "aria-label": label, title: label, "data-key": label, onclick }, sign);
  const row = (entity, at) => {
    const centre = names[Math.min(...view.links.find((ends) => ends.slice(0, 2).includes(view.named + at) && Math.min(ends[0], ends[1]) < view.named).slice(0, 2))];
    return entityRow(
      entity,
      actions,
      tool(`What links ${centre} and ${entity.name}`, "❝", () => actions.link(centre, entity.name)),
      tool(`Expand ${entity.name}`, "+", () => actions.expand([...names, entity.name])),
    );
  };
  const left = view.total - view.entities.length;
  return [
    back(actions),
    centres.map(card).reverse(),
    el("h2", {}, "Linked to", el("small", {}, count(view.total - view.named, "entity", "entities"))),
    el("ul.plain.entities", {}, others.map(row)),
    left > 0 && mayGrow && button("button.link.more", "more neighbours", actions.more, `Show more (${left.toLocaleString("en")} left)`),
  ];
}

/** A link is a path of one step. */
export function pathSteps({ source, target, path, view }, actions) {
  if (!path.found) return [back(actions), heading("No path"), el("p.dim", {}, "No chain of links in scope joins ", isolated(source), " and ", isolated(target), ".")];
  const step = ({ description, quote, passage_id, document }) =>
    el("li.hop", {}, prose("p", {}, description), passage_id && passageLink({ passage_id, document, quote }, document ?? "Source"));
  const steps = path.relationships;
  return [
    back(actions),
    heading(steps.length === 1 ? "Link" : `Path of ${count(steps.length, "step")}`),
    el("ol.plain.path", {}, view.entities.map((entity, at) => [entityRow(entity, actions), steps[at] && step(steps[at])])),
  ];
}
