// The panel's view of one document, passage by passage as it was indexed, from any place in it.

import { api } from "./api.js";
import { action, byId, el, fill, isolated, prose } from "./dom.js";
import { downloadButton, passageLink } from "./links.js";
import { closePanel } from "./panel.js";
import { pageOf } from "./printed.js";
import { passageText, revealQuote } from "./quoting.js";
import { EVERYTHING, patternOf, setScope } from "./scope.js";
import { fitTables } from "./tables.js";
import { count, ownTitle } from "./words.js";

const AT_ONCE = 10;
const PAGE = /^(page|slide)s? (\d+)/;

/** The subject is a `name`, and perhaps the `offset` of a passage to open at, with its `quotes`. */
export const readerView = { title: ({ name }) => name, content, shown: (body) => revealQuote(body) ?? toTop(body.querySelector(".opened")) };

const toTop = (element) => element?.scrollIntoView({ block: "start" });

async function content({ name, offset: opened, quotes = [] }, setTitle) {
  const start = await api.document(name, { limit: 1 });
  const { kind, date, date_source, fields, passages } = start.document;
  setTitle((name = start.document.name));

  const list = el("ol.plain.reader", {});
  let [from, to, latest] = [0, 0, 0];

  /** A reply holds only so many bytes, so a range may take several. */
  async function items(first, end) {
    const found = [];
    while (first + found.length < end) {
      const { sources } = await api.document(name, { offset: first + found.length, limit: end - first - found.length });
      if (!sources.length) break;
      found.push(...sources);
    }
    return found.map((passage, at) => item(passage, first + at === opened, quotes));
  }

  /** Add a range to what is shown, or with `place` replace it. The last call wins. */
  async function show(first, end, place) {
    const mine = ++latest;
    [first, end] = [Math.max(first, 0), Math.min(end, passages)];
    const added = await items(first, end);
    if (mine !== latest) return [];
    list[place](...added);
    fitTables(list);
    if (place !== "append") from = first;
    if (place !== "prepend") to = end;
    Object.assign(earlier, { hidden: from === 0, textContent: `Show earlier (${from.toLocaleString("en")} above)` });
    Object.assign(later, { hidden: to >= passages, textContent: `Show more (${(passages - to).toLocaleString("en")} left)` });
    return added;
  }

  const earlier = action("button.link.earlier", "", async () => (await show(from - AT_ONCE, from, "prepend")).at(-1)?.focus());
  const later = action("button.link.more", "", async () => (await show(to, to + AT_ONCE, "append"))[0]?.focus());
  const goTo = async (offset) => toTop((await show(offset, offset + AT_ONCE, "replaceChildren"))[0]);
  const [first] = await show(opened ?? 0, (opened ?? 0) + AT_ONCE, "replaceChildren");

  const askAbout = async () => {
    setScope({ ...EVERYTHING, documents: [patternOf(name)] });
    await closePanel();
    byId("question").focus();
  };
  const title = ownTitle(start.document);
  const dated = date && (date_source === "name" ? `${date}, by its name` : date);
  const field = ([key, value]) => [el("dt", {}, isolated(key)), prose("dd", {}, [value].flat().join(", "))];
  return [
    title && prose("p.title", {}, title),
    el("p.dim", {}, [kind, dated, count(passages, "passage")].filter(Boolean).join(" · ")),
    el("p.actions", {}, el("button.link", { onclick: askAbout }, "Ask about it"), downloadButton(name)),
    el("dl.fields", {}, Object.entries(fields).map(field)),
    navigation(start, from, first?.dataset.location, goTo),
    earlier,
    list,
    later,
  ];
}

const item = (passage, isOpened, quotes) =>
  el(
    isOpened ? "li.opened" : "li",
    { tabindex: -1, "data-location": passage.location },
    el("p.note", {}, passageLink(passage, pageOf(passage) ? `${passage.location}, as printed` : passage.location || "Passage")),
    passageText(passage, isOpened ? quotes : []),
  );

/** The outline and the page box, for a document that has either. They begin at `offset` and `location`. */
function navigation({ document: { name }, outline }, offset, location, goTo) {
  const [, unit, page] = PAGE.exec(location) ?? [];
  const failure = el("span.error.failure", { role: "alert", hidden: "" });
  const going = (find) => async (event) => {
    event.preventDefault();
    failure.hidden = true;
    try {
      const place = await find();
      await goTo(place);
      select(place);
    } catch (error) {
      fill(failure, error.message).hidden = false;
    }
  };

  const option = ({ heading, offset }) => el("option", { value: offset }, heading.replaceAll(" > ", " › "));
  const sections = el("select", { "aria-label": "Outline", onchange: going(() => ((box.value = ""), +sections.value)) }, outline.map(option));
  const select = (place) => (sections.selectedIndex = outline.findLastIndex((section) => section.offset <= place));
  select(offset);

  const box = el("input", { type: "number", min: 1, value: page, required: "" });
  const offsetOfPage = async () => {
    const { sources } = await api.document(name, { page: box.value, limit: 1 });
    return (await api.passage(sources[0].passage_id)).offset;
  };
  const pages = unit && [el("label", {}, unit === "page" ? "Page " : "Slide ", box), el("button", {}, "Go")];
  return (pages || outline.length > 1) && el("form.navigation", { onsubmit: going(offsetOfPage) }, outline.length > 1 && sections, pages, failure);
}
