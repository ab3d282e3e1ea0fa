// A passage as its document shows it, with the quote highlighted. Only headings, bold and tables are set.

import { el } from "./dom.js";

const STRESS = /(^#{1,6} .*|\*\*[^*\n]+\*\*)/m;
const TABLE = /\n*^(\|.*\n\|[ |:-]+(?:\n\|.*)*)$\n*/dgm;
const RULE = /^\|[ |:-]+$/;
const CELL = /(?<=\|)(?!\s*$)(?:\\.|[^|\\])*/g;

export function passageText(text, quote) {
  const from = quote ? text.indexOf(quote) : -1;
  const to = from < 0 ? from : from + quote.length;

  const piece = (start, end) => {
    const [opens, closes] = [from, to].map((at) => Math.min(Math.max(at, start), end));
    const quoted = text.slice(opens, closes);
    return [stressed(text.slice(start, opens)), quoted && el("mark", {}, stressed(quoted)), stressed(text.slice(closes, end))];
  };
  const row = (line, start, tag) =>
    el("tr", {}, [...line.matchAll(CELL)].map(({ 0: cell, index }) => el(tag, {}, piece(start + index, start + index + cell.length))));
  const table = (lines, start) =>
    el("table", {}, [...lines.matchAll(/.+/g)].map(({ 0: line, index }) => !RULE.test(line) && row(line, start + index, index ? "td" : "th")));

  const parts = [];
  let done = 0;
  for (const { 1: lines, indices: [[start, end], [first]] } of text.matchAll(TABLE)) {
    parts.push(piece(done, start), table(lines, first));
    done = end;
  }
  return [parts, piece(done, text.length)];
}

/** A quote for one line of a list. */
export const unmarked = (quote) =>
  quote
    .replace(/^#{1,6} |\*\*|^\|[ |:-]+$/gm, "")
    .replace(/^\|(.*)\|$/gm, (_, cells) => `${cells.split("|").map((cell) => cell.trim()).join(", ")}.`);

const stressed = (text) =>
  text.split(STRESS).map((part, place) => (place % 2 ? el("b", {}, part.replace(/^#+ |\*\*/g, "")) : part));
