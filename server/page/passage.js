// The panel's view of a passage: whole, with its quotes marked, and on its printed page if it has one.

import { api } from "./api.js";
import { el, isolated, section } from "./dom.js";
import { documentActions, entityChip, passageLink, relatives } from "./links.js";
import { outdatedPassage } from "./outdated.js";
import { printedPage } from "./printed.js";
import { passageText, quotesOf, revealQuote } from "./quoting.js";

export const passageView = { title: (passage) => passage.document ?? "Passage", content, shown: revealQuote };

async function content(cited, setTitle) {
  const quotes = quotesOf(cited);
  const asSeen = (line) => [line, passageText({ ...cited, text: cited.text ?? "" }, quotes)];
  // The result of a query or a count is citable, but was never in the index.
  if (cited.passage_id.startsWith("computed-")) return asSeen(el("p.dim", {}, cited.location));

  // A citation's own text may have been cut to fit a prompt, so it stands in only for a passage that is gone.
  let placed;
  try {
    placed = await api.passage(cited.passage_id).catch((error) => {
      if (error.status !== 404 || !cited.document) throw error;
    });
    if (!placed) return await outdatedPassage(cited);
  } catch (error) {
    if (!cited.text) throw error;
    return asSeen(el("p.warning", {}, `${error.message} This is what the run saw.`));
  }

  const { sources: [passage], previous_id, next_id, offset } = placed;
  const { document, date, entities = [] } = passage;
  setTitle(document);
  const printed = await printedPage(passage, quotes);
  const text = passageText(passage, quotes);
  const turnTo = (passage_id, label) => (passage_id ? passageLink({ passage_id }, label) : el("span", {}));
  return [
    // A citation has the place of its quote, which may be well into the passage.
    el("p.dim", {}, isolated((quotes.length && cited.location) || passage.location), date && ` · ${date}`),
    relatives(cited),
    documentActions(document, { offset, quotes }),
    printed ? [printed, section("Text", text)] : text,
    el("p.paging", {}, turnTo(previous_id, "← Previous passage"), turnTo(next_id, "Next passage →")),
    section("Entities", entities.length && el("div.chips", {}, entities.map(entityChip))),
  ];
}
