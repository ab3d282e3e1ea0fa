// A cited passage that the index no longer holds: what became of its file, and the old text beside the new.

import { api } from "./api.js";
import { el, isolated, section } from "./dom.js";
import { documentActions } from "./links.js";
import { passageText, quotesOf } from "./quoting.js";
import { patternOf } from "./scope.js";

const QUERY_CHARS = 1000;
const MOST_WORDS = 2000;
const LEAST_SHARED = 0.4; // Of the shorter text's words, for one passage to count as a new version of another.

export async function outdatedPassage(cited) {
  const old = cited.text ?? "";
  const quotes = quotesOf(cited);
  const before = old && section("As the run saw it", [el("p.note", {}, isolated(cited.location)), passageText(cited, quotes)]);
  const warning = (...words) => el("p.warning", {}, isolated(cited.document), words);

  const name = await presentName(cited.document);
  if (!name) return [warning(" has been deleted from the documents since this answer."), before];

  const fate = name === cited.document ? " has been edited since this answer." : [" has been renamed to ", isolated(name), "."];
  const now = old && (await newVersion(name, old));
  if (!now) return [warning(fate, old && " No passage of it is like this one now."), documentActions(name), before];

  const { passage, added } = now;
  const { offset } = await api.passage(passage.passage_id);
  const stands = quotes.every((quote) => passage.text.includes(quote));
  const after = section("As it is now", [el("p.note", {}, isolated(passage.location)), passageText(passage, stands ? quotes : [], added)]);
  return [
    warning(fate, quotes.length && (stands ? " The quoted words are still there." : " The quoted words have changed.")),
    documentActions(name, { offset, quotes }),
    el("div.versions", {}, before, after),
  ];
}

/** The document's name now, or null if it is gone. The server also answers to a name that is only alike. */
async function presentName(name) {
  try {
    const { document, renamed_from } = await api.document(name, { limit: 1 });
    return document.name === name || renamed_from === name ? document.name : null;
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

async function newVersion(document, old) {
  const { sources } = await api.search({ query: old.slice(0, QUERY_CHARS), documents: [patternOf(document)] });
  const compared = sources.map((passage) => ({ passage, ...compare(old, passage.text) }));
  return compared.filter(({ shared }) => shared >= LEAST_SHARED).sort((a, b) => b.kept - a.kept)[0];
}

/** By the longest common subsequence of words: how many are `kept`, and the spans of `text` that are `added`. */
function compare(old, text) {
  const [before, after] = [old, text].map((each) => [...each.matchAll(/[\p{L}\p{M}\p{N}]+|\S/gu)].slice(0, MOST_WORDS));
  const common = Array.from({ length: before.length + 1 }, () => new Uint16Array(after.length + 1));
  for (let i = before.length - 1; i >= 0; i--) {
    for (let j = after.length - 1; j >= 0; j--) {
      common[i][j] = before[i][0] === after[j][0] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const added = [];
  let last = null; // The word that was added last.
  for (let i = 0, j = 0; j < after.length; ) {
    if (before[i]?.[0] === after[j][0]) [i, j] = [i + 1, j + 1];
    else if (i < before.length && common[i + 1][j] >= common[i][j + 1]) i++;
    else {
      const { 0: word, index } = after[j];
      added.push([last === j - 1 ? added.pop()[0] : index, index + word.length]);
      last = j++;
    }
  }
  return { added, kept: common[0][0], shared: common[0][0] / Math.min(before.length, after.length) };
}
