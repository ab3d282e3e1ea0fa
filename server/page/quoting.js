// A passage as its document shows it, with the quotes highlighted. Only headings, bold and tables are set.

import { el, prose } from "./dom.js";

const STRESS = /(^#{1,6} .*|\*\*[^*\n]+\*\*)/m;
// The tables of sheets and PDFs have no rule under their first row, which need not be a header.
const TABLE = /\n*^(\|.*\|[ \t]*(?:\n\|.*)+)$\n*/dgm;
const RULE = /^\|[ |:]*-[ |:-]*$/;
const WRAPPED = /```[^]*?(?:```|$(?!\n))|(\n(?<=^[^#|\n].{55,}\n) *)(?=[\p{Ll}(]|`\w)/gmu;
const PROSE_FILE = /\.(md|markdown|txt|rst)$/i;
const CELL = /(?<=\|)(?!\s*$)(?:\\.|[^|\\])*/g;

/** A citation's `quote` spans all that lies between the parts that were used. */
export const quotesOf = ({ parts, quote }) => (parts?.length ? parts : quote ? [quote] : []);

/** Where each quote stands. One that was taken from a shortened passage is found line by line. */
function spansOf(text, quotes) {
  let after = 0;
  const find = (quote) => {
    const start = [text.indexOf(quote, after), text.indexOf(quote)].find((at) => at >= 0);
    return start === undefined ? [] : [[start, (after = start + quote.length)]];
  };
  const pieces = quotes.flatMap((quote) => (text.includes(quote) ? quote : quote.split(/\n|…/)));
  return pieces.map((piece) => piece.trim()).filter(Boolean).flatMap(find).sort(([a], [b]) => a - b);
}

/** Lines that were broken at an editor's margin flow again. The filler keeps every character in its place. */
const reflowed = ({ text, document }) =>
  PROSE_FILE.test(document) ? text.replace(WRAPPED, (code, gap) => (gap ? " ".padEnd(gap.length, "\0") : code)) : text;

export function passageText(passage, quotes = []) {
  const [text, spans] = [reflowed(passage), spansOf(passage.text, quotes)];
  const piece = (start, end) => {
    const parts = [];
    for (const [from, to] of spans) {
      const [opens, closes] = [from, to].map((at) => Math.min(Math.max(at, start), end));
      if (opens === closes) continue;
      parts.push(stressed(text.slice(start, opens)), el("mark", {}, stressed(text.slice(opens, closes))));
      start = closes;
    }
    return [parts, stressed(text.slice(start, end))];
  };
  // A row with fewer cells than the others does not say which columns they are in, so they get no names.
  const table = (lines, start) => {
    const rows = [...lines.matchAll(/.+/g)].filter(([line]) => !RULE.test(line));
    const cellsOf = ([line]) => [...line.matchAll(CELL)];
    const width = Math.max(...rows.map((row) => cellsOf(row).length));
    const names = rows.length ? cellsOf(rows[0]) : [];
    const hasHeader = RULE.test(lines.split("\n")[1]);
    const cell = (at) => ({ 0: content, index }, column, { length }) => {
      const name = at > start && length === names.length && names[column][0].trim();
      const attributes = { "data-column": name, colspan: column === length - 1 && length < width && width - column };
      return el(at === start && hasHeader ? "th" : "td", attributes, el("span", {}, piece(at + index, at + index + content.length)));
    };
    return el("table", {}, rows.map((row) => el("tr", {}, cellsOf(row).map(cell(start + row.index)))));
  };

  const parts = [];
  let done = 0;
  for (const { 1: lines, indices: [[start, end], [first]] } of text.matchAll(TABLE)) {
    parts.push(piece(done, start), table(lines, first));
    done = end;
  }
  return prose("blockquote.passage", {}, parts, piece(done, text.length));
}

/** A quoted row must be in view to its last cell, so a table that is too wide gets a line for each cell. */
export function revealQuote(container) {
  for (const table of container.querySelectorAll("table:has(mark)")) {
    if (table.scrollWidth > table.clientWidth) table.classList.add("stacked");
  }
  // The first row may be quoted only for its columns' names.
  const mark = [...container.querySelectorAll("tr:has(td mark)")].slice(0, 2).find((row) => row.rowIndex) ?? container.querySelector("mark");
  (container.querySelector(".highlight") ?? mark)?.scrollIntoView({ block: "center", inline: "start" });
}

/** A quote for one line of a list. */
export const unmarked = (quote) =>
  quote
    .replace(/^#{1,6} |\*\*|^\|[ |:-]+$/gm, "")
    .replace(/^\|(.*)\|$/gm, (_, cells) => `${cells.split("|").map((cell) => cell.trim()).filter(Boolean).join(", ")}.`);

const stressed = (text) =>
  text.replaceAll("\0", "").split(STRESS).map((part, place) => (place % 2 ? el("b", {}, part.replace(/^#+ |\*\*/g, "")) : part));
