// The panel's view of a passage: whole, with its quotes marked, and on its printed page if it has one.

import { api } from "./api.js";
import { el, isolated, section } from "./dom.js";
import { downloadButton, entityChip, passageLink } from "./links.js";
import { openView } from "./panel.js";
import { printedPage } from "./printed.js";
import { passageText, quotesOf, revealQuote } from "./quoting.js";

const GONE = "The index does not hold this passage now, so its file may have changed or gone. This is what the run saw.";

export const passageView = { title: (passage) => passage.document ?? "Passage", content, shown: revealQuote };

async function content(cited) {
  // The result of a query or a count is citable, but was never in the index.
  if (cited.passage_id.startsWith("computed-")) return [el("p.dim", {}, cited.location), passageText({ text: cited.text ?? "" }, quotesOf(cited))];
  // A citation's own text may have been cut to fit a prompt, so it stands in only for a passage that is gone.
  const placed = await api.passage(cited.passage_id).catch((error) => {
    if (!cited.text) throw error;
    return { sources: [cited], problem: error.status === 404 ? GONE : `${error.message} This is what the run saw.` };
  });
  const { sources: [passage], previous_id, next_id, problem } = placed;
  const { document, location, date, entities = [] } = passage;
  const quotes = quotesOf(cited);
  const printed = !problem && (await printedPage(passage, quotes));
  const text = passageText(passage, quotes);
  const turnTo = (passage_id, label) => (passage_id ? passageLink({ passage_id, document }, label) : el("span", {}));
  const read = el("button.link", { onclick: () => openView("reader", document) }, "Read the document");
  return [
    el("p.dim", {}, isolated(location), date && ` · ${date}`),
    el("p.actions", {}, read, downloadButton(document)),
    problem && el("p.note", {}, problem),
    printed ? [printed, section("Text", text)] : text,
    el("p.paging", {}, turnTo(previous_id, "← Previous passage"), turnTo(next_id, "Next passage →")),
    section("Entities", entities.length && el("div.chips", {}, entities.map(entityChip))),
  ];
}
