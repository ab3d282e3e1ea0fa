// The little Markdown that answers use. Links, images and HTML stay text, so nothing in an answer can load.

import { el, prose } from "./dom.js";
import { APART, tablesOf } from "./tables.js";

// Private-use characters that carry the bounds of an unsupported sentence through parsing.
export const [OPEN, CLOSE] = ["\ue000", "\ue001"];
const BOUNDS = /[\ue000\ue001]/g;
const INLINE = /(\\[!-/:-@[-`{-~]|`[^`]+`|~~[^~]+~~|<su[bp]>[^<]*<\/su[bp]>|\*\*(?:\\.|[^*\\])+\*\*|(?<![\w*])\*[^\s*](?:[^*]*[^\s*\\])?\*(?![\w*])| ?\[\d+\]|[\ue000\ue001])/;
const ITEM = /^(\s*)([-*+]|\d{1,3}[.)])\s+(.*)/;
const FENCE = /^\s*(`{3,})([^`]*)$/;
const RULE = /^(-{3,}|\*{3,})$/;
const ROW_MARKERS = /(?: ?\[\d+\])+(?=[\s\ue001]*$)/;

/** Each unsupported stretch between OPEN and CLOSE, once, however often its sentences are listed or overlap. */
function markUnsupported(text, sentences) {
  const doubted = new Uint8Array(text.length + 1);
  for (const sentence of new Set(sentences.filter(Boolean))) {
    for (let at = -1; (at = text.indexOf(sentence, at + 1)) >= 0; ) doubted.fill(1, at, at + sentence.length);
  }
  return text
    .split("")
    .map((unit, at) => (doubted[at] ? (doubted[at - 1] ? "" : OPEN) + unit + (doubted[at + 1] ? "" : CLOSE) : unit))
    .join("")
    .replace(/^\ue000(\||[-*+>] |\d+[.)] |#+ )/gm, `$1${OPEN}`) // A row or an item stays one.
    .replace(/\|\ue001$/gm, `${CLOSE}|`);
}

/** The text's blocks, as data. The page and the export are both made from them. */
export function blocksOf(text, unsupported = []) {
  text = text.replace(BOUNDS, "");
  const lines = (unsupported.length ? markUnsupported(text, unsupported) : text).split(/\r\n?|[\n\u2028\u2029]/);
  const blocks = [];
  let at = 0;
  const takeWhile = (test) => {
    const start = at;
    while (at < lines.length && test(lines[at])) at++;
    return lines.slice(start, at);
  };

  while (at < lines.length) {
    const line = lines[at];
    if (FENCE.test(line)) {
      const [, fence, language] = FENCE.exec(lines[at++]);
      const code = takeWhile((each) => !each.trimStart().startsWith(fence)).join("\n");
      blocks.push({ kind: "code", language, text: code.replace(BOUNDS, "") });
      at++;
    } else if (RULE.test(line)) {
      blocks.push({ kind: "rule" });
      at++;
    } else if (line.startsWith("> ")) {
      blocks.push({ kind: "quote", lines: takeWhile((each) => /^>( |$)/.test(each)).map((each) => each.slice(2)).filter(Boolean) });
    } else if (ITEM.test(line)) {
      const items = takeWhile((each) => ITEM.test(each)).map((each) => ITEM.exec(each));
      blocks.push({ kind: "list", items: items.map(([, indent, bullet, text]) => ({ isInner: Boolean(indent), bullet, text })) });
    } else if (line.startsWith("|")) {
      const texts = (cells) => cells?.map(({ text }) => text.trim());
      // Markers after a row's last bar are no cell of their own.
      const marked = takeWhile((each) => each.startsWith("|")).map((row) => row.replace(/ ?(?<!\\)\|((?: ?\[\d+\])+\ue001?)\s*$/, "$1 |"));
      for (const { header, rows, isApart } of tablesOf(marked.join("\n"))) {
        blocks.push({ kind: "table", header: texts(header), rows: rows.map(texts), isApart });
      }
    } else {
      const [, heading, note] = /^#{1,6} (.*)|^_(.*)_$/.exec(line) ?? [];
      if (line.trim()) blocks.push({ kind: heading ? "heading" : note ? "note" : "paragraph", text: heading || note || line });
      at++;
    }
  }
  return blocks;
}

/** `cite(number)` gives the element for a citation's marker, or nothing to leave the marker as text. */
export function markdown(text, { unsupported = [], cite = () => null } = {}) {
  let doubted = false;

  // A marker stays on the line of the word before it.
  const marker = (token) => {
    const element = cite(+token.trim().slice(1, -1));
    return element ? el("span.marker", {}, "\u00a0", element) : token;
  };

  const inline = (line) =>
    line.split(INLINE).map((token, place) => {
      if (token === OPEN || token === CLOSE) {
        doubted = token === OPEN;
        return !doubted && el("span.doubt", { title: "Its passages do not support this.", dir: "ltr" }, "unsupported");
      }
      if (place % 2 && token.startsWith("**")) return el("strong", {}, inline(token.slice(2, -2)));
      if (place % 2 && token[0] === "*") return el("em", {}, inline(token.slice(1, -1)));
      if (place % 2 && token[0] === "~") return el("s", {}, inline(token.slice(2, -2)));
      if (place % 2 && token[0] === "<") return el(token[3] === "p" ? "sup" : "sub", {}, inline(token.slice(5, -6)));
      let node = token;
      if (place % 2 && token[0] === "\\") node = token[1];
      else if (place % 2) node = token[0] === "`" ? el("code", { dir: "auto" }, token.slice(1, -1)) : marker(token);
      return doubted && node ? el("span.unsupported", {}, node) : node;
    });

  // The markers that end the rows get a column, which stays in view while a wide table scrolls.
  const table = ({ header, rows, isApart }) => {
    const isCited = rows.some((cells) => ROW_MARKERS.test(cells.at(-1)));
    const row = (tag) => (cells) => {
      const markers = (isCited && ROW_MARKERS.exec(cells.at(-1))?.[0]) || "";
      const texts = markers ? cells.with(-1, cells.at(-1).replace(ROW_MARKERS, "")) : cells;
      return el("tr", {}, texts.map((cell) => prose(tag, {}, inline(cell))), isCited && el("td.cites", {}, inline(markers)));
    };
    return [isApart && el("p.note.apart", {}, APART), prose("table", {}, header && row("th")(header), rows.map(row("td")))];
  };

  const item = ({ isInner, bullet, text }) =>
    prose(isInner ? "li.inner" : "li", { value: parseInt(bullet) || null, "data-numbered": /\d/.test(bullet) }, inline(text));

  const drawers = {
    code: ({ text }) => el("pre", {}, text),
    rule: () => el("hr", {}),
    quote: ({ lines }) => prose("blockquote", {}, lines.map((line) => prose("p", {}, inline(line)))),
    list: ({ items }) => prose("ol", {}, items.map(item)),
    table,
    heading: ({ text }) => prose("h3", {}, inline(text)),
    note: ({ text }) => prose("p.note", {}, inline(text)),
    paragraph: ({ text }) => prose("p", {}, inline(text)),
  };
  return blocksOf(text, unsupported).map((block) => drawers[block.kind](block));
}
