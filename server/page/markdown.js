// The little Markdown that answers use. Links, images and HTML stay text, so nothing in an answer can load.

import { el, prose } from "./dom.js";

// Private-use characters that carry the bounds of an unsupported sentence through parsing.
const [OPEN, CLOSE] = ["\ue000", "\ue001"];
const INLINE = /(\\[!-/:-@[-`{-~]|`[^`]+`|~~[^~]+~~|<su[bp]>[^<]*<\/su[bp]>|\*\*(?:\\.|[^*\\])+\*\*|(?<![\w*])\*[^\s*](?:[^*]*[^\s*\\])?\*(?![\w*])| ?\[\d+\]|[\ue000\ue001])/;
const ITEM = /^(\s*)([-*+]|\d{1,3}[.)])\s+(.*)/;
const RULE = /^(-{3,}|\*{3,})$/;
const TABLE_RULE = /^[\s|:-]+$/;

/** Each unsupported stretch between `open` and `close`, once, however often its sentences are listed or overlap. */
export function markUnsupported(text, sentences, open, close) {
  const doubted = new Uint8Array(text.length + 1);
  for (const sentence of new Set(sentences.filter(Boolean))) {
    for (let at = -1; (at = text.indexOf(sentence, at + 1)) >= 0; ) doubted.fill(1, at, at + sentence.length);
  }
  return text.split("").map((unit, at) => (doubted[at] ? (doubted[at - 1] ? "" : open) + unit + (doubted[at + 1] ? "" : close) : unit)).join("");
}

/** `cite(number)` gives the element for a citation's marker, or nothing to leave the marker as text. */
export function markdown(text, { unsupported = [], cite = () => null } = {}) {
  text = text.replace(/[\ue000\ue001]/g, "");
  if (unsupported.length) text = markUnsupported(text, unsupported, OPEN, CLOSE);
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

  const blocks = [];
  const lines = text.split(/\r?\n/);
  let at = 0;
  const takeWhile = (test) => {
    const start = at;
    while (at < lines.length && test(lines[at])) at++;
    return lines.slice(start, at);
  };
  const isFence = (line) => line.trimStart().startsWith("```");
  const isQuote = (line) => line.startsWith("> ");
  const isRow = (line) => line.startsWith("|");

  while (at < lines.length) {
    const line = lines[at];
    if (isFence(line)) {
      at++;
      blocks.push(el("pre", {}, takeWhile((each) => !isFence(each)).join("\n")));
      at++;
    } else if (RULE.test(line)) {
      at++;
      blocks.push(el("hr", {}));
    } else if (isQuote(line)) {
      blocks.push(prose("blockquote", {}, takeWhile(isQuote).map((each) => prose("p", {}, inline(each.slice(2))))));
    } else if (ITEM.test(line)) {
      const items = takeWhile((each) => ITEM.test(each)).map((each) => {
        const [, indent, bullet, rest] = ITEM.exec(each);
        const attributes = { value: parseInt(bullet) || null, "data-numbered": /\d/.test(bullet) };
        return prose(indent ? "li.inner" : "li", attributes, inline(rest));
      });
      blocks.push(prose("ol", {}, items));
    } else if (isRow(line)) {
      const rows = takeWhile(isRow).filter((row) => !TABLE_RULE.test(row));
      const cells = (row, tag) => row.replace(/^\||\|\s*$/g, "").split(/(?<!\\)\|/).map((cell) => prose(tag, {}, inline(cell)));
      blocks.push(prose("table", {}, rows.map((row, place) => el("tr", {}, cells(row, place ? "td" : "th")))));
    } else {
      at++;
      const [, heading, note] = /^#{1,6} (.*)|^_(.*)_$/.exec(line) ?? [];
      if (line.trim()) blocks.push(prose(heading ? "h3" : note ? "p.note" : "p", {}, inline(heading || note || line)));
    }
  }
  return blocks;
}
