// A passage as its document shows it, with the quotes highlighted. Only tables are set, and Markdown's headings and bold.

import { el, prose } from "./dom.js";
import { APART, fitTables, tablesOf } from "./tables.js";

// The styles that a character may have.
const [HIDDEN, BOLD, CODE, QUOTED, ADDED] = [1, 2, 4, 8, 16];

const MARKDOWN_FILE = /\.(md|markdown|mdx|ipynb)$/i;
const WRAPPED_FILE = /\.(md|markdown|txt|rst)$/i;
// Files whose tables have real columns. Those of a PDF are inferred from the layout.
const GRID_FILE = /\.(xls[xm]?|od[stp]|[ct]sv|doc[xm]|ppt[xm]|x?html?|epub|rtf)$/i;
const FENCED = /^[ \t]*(`{3,}|~{3,})[^]*?(?:^[ \t]*\1|$(?![^]))/gm;
const CODE_IN_PROSE = /`[^`\n]+`|(?<=^|\n\n)(?:(?: {4}|\t).*\n?)+/g;
const HEADING = /^(#{1,6} )(.*)/gm;
const STRONG = /(?<![^\s(|])\*\*[^\s*](?:[^*\n]*[^\s*])?\*\*(?![\w*/])/g;
const WRAP = /\n(?<=^[^#|\n].{55,}\n)( *)(?=[\p{Ll}(]|`\w)/gmu;
const TABLE = /\n*^(\|.*\|[ \t]*(?:\n\|.*)*)$\n*/dgm;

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
  return pieces.map((piece) => piece.trim()).filter(Boolean).flatMap(find);
}

/** The passage with a style for each character. Every character keeps its place, and code is left as it is. */
function styled({ text, document, title }) {
  const styles = new Uint8Array(text.length);
  const set = (style, start, end) => {
    for (let at = start; at < end; at++) styles[at] |= style;
  };
  const outsideCode = (pattern) => [...text.matchAll(pattern)].filter(({ index }) => !(styles[index] & CODE));

  for (const { 0: code, index } of text.matchAll(FENCED)) set(CODE, index, index + code.length);
  const units = text.split("");
  // Lines that were broken at an editor's margin flow again.
  for (const { 0: gap, index } of WRAPPED_FILE.test(document) ? outsideCode(WRAP) : []) {
    units[index] = " ";
    set(HIDDEN, index + 1, index + gap.length);
  }
  if (MARKDOWN_FILE.test(document)) {
    for (const { 0: code, index } of outsideCode(CODE_IN_PROSE)) set(CODE, index, index + code.length);
    for (const { 0: line, 1: hashes, 2: words, index } of outsideCode(HEADING)) {
      // A passage may begin inside a block of code, where such a line is a comment.
      const standsAlone = !text.slice(index + line.length, index + line.length + 2).trim();
      if (!standsAlone && !title?.split(" > ").includes(words.trim())) continue;
      set(HIDDEN, index, index + hashes.length);
      set(BOLD, index, index + line.length);
    }
    for (const { 0: { length }, index } of outsideCode(STRONG)) {
      set(BOLD, index, index + length);
      for (const at of [index, index + length - 2]) set(HIDDEN, at, at + 2);
    }
  }
  return { units, styles, set };
}

/** `added` are the spans that an older text of the passage lacks. */
export function passageText(passage, quotes = [], added = []) {
  const { units, styles, set } = styled(passage);
  for (const span of spansOf(passage.text, quotes)) set(QUOTED, ...span);
  for (const span of added) set(ADDED, ...span);

  const piece = (start, end, layers = [[QUOTED, "mark"], [ADDED, "ins"], [BOLD, "b"]]) => {
    if (!layers.length) return units.slice(start, end).filter((_, at) => !(styles[start + at] & HIDDEN)).join("");
    const [[style, tag], ...inner] = layers;
    const runs = [];
    for (let from = start, to = start; from < end; from = to) {
      while (to < end && (styles[to] & style) === (styles[from] & style)) to++;
      runs.push(styles[from] & style ? el(tag, {}, piece(from, to, inner)) : piece(from, to, inner));
    }
    return runs;
  };
  const table = (start) => ({ header, rows, isApart }) => {
    const content = ({ text, at }) => {
      for (const { index } of text.matchAll(/\\\|/g)) set(HIDDEN, start + at + index, start + at + index + 1);
      return el("span", {}, piece(start + at, start + at + text.length));
    };
    const names = header?.map(content);
    const cell = (each, column) => el("td", { "data-column": names?.[column].textContent.trim() }, content(each));
    const heading = names && el("tr", {}, names.map((name) => el("th", {}, name)));
    return [isApart && el("p.note.apart", {}, APART), el("table", {}, heading, rows.map((row) => el("tr", {}, row.map(cell))))];
  };

  const parts = [];
  let done = 0;
  for (const { 1: lines, indices: [[start, end], [first]] } of passage.text.matchAll(TABLE)) {
    if (styles[first] & CODE) continue;
    parts.push(piece(done, start), tablesOf(lines, GRID_FILE.test(passage.document)).map(table(first)));
    done = end;
  }
  return prose("blockquote.passage", {}, parts, piece(done, units.length));
}

/** Bring the quote into view. A table that is too wide gets a line for each cell, if its columns have names. */
export function revealQuote(container) {
  for (const table of container.querySelectorAll("table:has(th):has(td mark)")) {
    if (table.scrollWidth > table.clientWidth) table.classList.add("stacked");
  }
  fitTables(container);
  // A table's first rows may be quoted only for its columns' names.
  const rows = [...container.querySelectorAll("tr:has(td)")];
  const isQuoted = (row) => row.querySelector("mark");
  const row = rows.find((each, at) => at && isQuoted(each) && !isQuoted(rows[at - 1])) ?? rows.findLast(isQuoted);
  const quote = container.querySelector(".highlight") ?? row?.querySelector("mark") ?? container.querySelector("mark");
  quote?.scrollIntoView({ block: "center", inline: "nearest" });
  return quote;
}

/** A quote for one line of a list. `passage` tells what is markup in it, by its `document` and any `text`. */
export function unmarked(quote, passage = {}) {
  const text = passage.text?.includes(quote) ? passage.text : quote;
  const { units, styles } = styled({ ...passage, text });
  const start = text.indexOf(quote);
  const cells = (lines) => tablesOf(lines).flatMap(({ header, rows }) => (header ? [header, ...rows] : rows));
  const inWords = (row) => row.map((cell) => cell.text.trim().replaceAll("\\|", "|")).filter(Boolean).join(" · ");
  return units
    .slice(start, start + quote.length)
    .filter((_, at) => !(styles[start + at] & HIDDEN))
    .join("")
    .replace(TABLE, (_, lines) => ` ${cells(lines).map(inWords).join("; ")} `)
    .trim();
}
