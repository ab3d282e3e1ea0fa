// The panel's view of one document, passage by passage as it was indexed.

import { api } from "./api.js";
import { el, isolated, paged, prose } from "./dom.js";
import { downloadButton, passageLink } from "./links.js";
import { closePanel } from "./panel.js";
import { pageOf } from "./printed.js";
import { passageText } from "./quoting.js";
import { patternOf, setScope } from "./scope.js";
import { count, ownTitle } from "./words.js";

export const readerView = { title: (name) => name, content };

async function content(name) {
  const load = (offset) => api.document(name, { offset });
  const first = await load(0);
  const title = ownTitle(first.document);
  const { kind, date, date_source, fields, passages } = first.document;
  const passagesOf = ({ sources }) => ({ items: sources, total: passages });
  const askAbout = async () => {
    setScope({ documents: [patternOf(name)], where: {}, since: null, until: null });
    await closePanel();
    document.getElementById("question").focus();
  };
  const dated = date && (date_source === "name" ? `${date}, by its name` : date);
  const field = ([key, value]) => [el("dt", {}, isolated(key)), prose("dd", {}, [value].flat().join(", "))];
  return [
    title && prose("p.title", {}, title),
    el("p.dim", {}, [kind, dated, count(passages, "passage")].filter(Boolean).join(" · ")),
    el("p.actions", {}, el("button.link", { onclick: askAbout }, "Ask about it"), downloadButton(name)),
    el("dl.fields", {}, Object.entries(fields).map(field)),
    paged("ol.plain.reader", passagesOf(first), (offset) => load(offset).then(passagesOf), (passage) => [
      el("p.note", {}, passageLink(passage, pageOf(passage) ? `${passage.location}, as printed` : passage.location || "Passage")),
      passageText(passage),
    ]),
  ];
}
