// The buttons that lead to a passage, an entity or a file.

import { api } from "./api.js";
import { action, el, isolated, save } from "./dom.js";
import { library } from "./library.js";
import { markdown } from "./markdown.js";
import { openView } from "./panel.js";
import { count, withoutCommand, withoutWebPage } from "./words.js";

/** `passage` is a citation, or anything with a `passage_id`, a `document` and perhaps a `quote`. */
export const showPassage = (passage) => openView("passage", passage);

/** The document and the location, each in its own direction. */
export const placeOf = ({ document, location }) => [isolated(document), location && [" · ", isolated(location)]];

export const passageLink = (passage, label) =>
  el("button.link", { onclick: () => showPassage(passage) }, label ? isolated(label) : placeOf(passage));

export function citationButton(citation, number = citation.number) {
  const label = `Citation ${number}: ${citation.document}`;
  return el("button.number", { "aria-label": label, title: label, onclick: () => showPassage(citation) }, String(number));
}

/** The Markdown of a result or a step, with its markers as buttons and its doubts marked. */
export function citedText(text, { citations = [], unsupported = [] }) {
  const byNumber = new Map(citations.map((citation) => [citation.number, citation]));
  return markdown(text, { unsupported, cite: (number) => byNumber.has(number) && citationButton(byNumber.get(number)) });
}

/** A line from the server. Where it names the command that lists skipped files, the page has the list itself. */
export function remark(line) {
  const said = withoutCommand(line);
  return [withoutWebPage(said), said !== line && [" ", el("button.link", { onclick: () => openView("documents", "skipped") }, "See why")]];
}

export const entityChip = (name) => el("button.chip.entity", { onclick: () => openView("entity", name) }, isolated(name));

/** What a search found of a passage's place among others: a later word on it, and its copies. */
export function relatives({ earlier_than, copies = [] }) {
  const link = (name) => el("button.link", { onclick: () => openView("reader", { name }) }, isolated(name));
  return [
    earlier_than && el("p.warning", {}, "Earlier than ", link(earlier_than), ", which has the newer word on this."),
    copies.length > 0 && el("p.dim", {}, "Also in ", copies.map((name, at) => [at > 0 && ", ", link(name)])),
  ];
}

/** The same in a few words, for a list. */
export const briefRelatives = ({ earlier_than, copies = [] }) => [
  earlier_than && ["Earlier than ", isolated(earlier_than), " · "],
  copies.length > 0 && `Also in ${count(copies.length, "other document")} · `,
];

/** `place` has the `offset` of the passage at which to open the document, and its `quotes`. */
export const documentActions = (name, place) =>
  el("p.actions", {}, el("button.link", { onclick: () => openView("reader", { name, ...place }) }, "Read the document"), downloadButton(name));

/** The file as it is indexed now, which may be newer than an answer that cites it. */
export const downloadButton = (document) =>
  library.has_files &&
  action("button.link", "Download the current file", async () => {
    const response = await api.original(document);
    const name = response.headers.get("Content-Disposition").split("''")[1];
    save(await response.blob(), decodeURIComponent(name));
  });
