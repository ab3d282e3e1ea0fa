// The little Markdown that answers use. Links, images and HTML stay text, so nothing in an answer can load.

import { el } from "./dom.js";

// Private-use characters that carry the bounds of an unsupported sentence through parsing.
const [OPEN, CLOSE] = ["\ue000", "\ue001"];
const INLINE = /(`[^`]+`|\*\*[^*]+\*\*|(?<![\w*])\*[^\s*](?:[^*]*[^\s*])?\*(?![\w*])| ?\[\d+\]|[\ue000\ue001])/;
const ITEM = /^(\s*)([-*+]|\d{1,3}[.)])\s+(.*)/;
const RULE = /^(-{3,}|\*{3,})$/;
const TABLE_RULE = /^[\s|:-]+$/;

/** `cite(number)` gives the element for a citation's marker, or nothing to leave the marker as text. */
export function markdown(text, { unsupported = [], cite = () => null } = {}) {
  text = text.replace(/[\ue000\ue001]/g, "");
  for (const sentence of unsupported) text = text.replaceAll(sentence, () => OPEN + sentence + CLOSE);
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
        return !doubted && el("span.doubt", { title: "Its passages do not bear this out." }, "unsupported");
      }
      if (place % 2 && token.startsWith("**")) return el("strong", {}, inline(token.slice(2, -2)));
      if (place % 2 && token[0] === "*") return el("em", {}, inline(token.slice(1, -1)));
      let node = token;
      if (place % 2) node = token[0] === "`" ? el("code", {}, token.slice(1, -1)) : marker(token);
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
      blocks.push(el("blockquote", {}, takeWhile(isQuote).map((each) => el("p", {}, inline(each.slice(2))))));
    } else if (ITEM.test(line)) {
      const items = takeWhile((each) => ITEM.test(each)).map((each) => {
        const [, indent, bullet, rest] = ITEM.exec(each);
        const attributes = { value: parseInt(bullet) || null, "data-numbered": /\d/.test(bullet) };
        return el(indent ? "li.inner" : "li", attributes, inline(rest));
      });
      blocks.push(el("ol", {}, items));
    } else if (isRow(line)) {
      const rows = takeWhile(isRow).filter((row) => !TABLE_RULE.test(row));
      const cells = (row, tag) => row.replace(/^\||\|\s*$/g, "").split("|").map((cell) => el(tag, {}, inline(cell)));
      blocks.push(el("table", {}, rows.map((row, place) => el("tr", {}, cells(row, place ? "td" : "th")))));
    } else {
      at++;
      const [, heading, note] = /^#{1,6} (.*)|^_(.*)_$/.exec(line) ?? [];
      if (line.trim()) blocks.push(el(heading ? "h3" : note ? "p.note" : "p", {}, inline(heading || note || line)));
    }
  }
  return blocks;
}
