// An answer with its sources, as a Markdown file. As on the page, its links, images and HTML stay text.

import { save } from "./dom.js";
import { blocksOf, CLOSE, OPEN } from "./markdown.js";
import { quotesOf } from "./quoting.js";
import { partsOf } from "./scope.js";
import { fileName, place } from "./words.js";

// What Markdown would read as more than text, within a line.
const SPECIAL = /[\\`*~]|<(?!=?[\d.,]*\s)|(?<=\])[(:]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu;
const BEGINS_A_BLOCK = /^\s|^(?:[#>|=+-]|\d+[.)](?:\s|$))/m;
// An answer keeps its escapes, code and powers. A web address would swallow the backtick of code that touches it.
const KEPT = /\\[!-/:-@[-`{-~]|(?<!`|[.:@]\S*)`[^`]+`(?!`)|<\/?su[bp]>/.source;
const ACTIVE = new RegExp(`${KEPT}|(${/[\\`]|~(?=~~)|<(?!=?[\d.,]*\s)|(?<=\])\(|:(?<=^[^A-Za-z]*\[.*\]:)/.source})`, "g");

const oneLine = (text) => text.replace(/\s+/g, " ").trim().replace(SPECIAL, "\\$&");

const inert = (line) =>
  line
    .replaceAll(OPEN, "")
    .replaceAll(CLOSE, " *(unsupported)*")
    .trim()
    .replace(ACTIVE, (kept, active) => (active ? `\\${active}` : kept));

function fenced(text, language = "text") {
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}${/^\w*/.exec(language)[0]}\n${text}\n${fence}`;
}

/** A quote is never escaped. One that Markdown would change goes in a block of its own, letter for letter. */
const quoted = (quote) => (quote.match(SPECIAL) || BEGINS_A_BLOCK.test(quote) ? fenced(quote) : quote.replace(/^/gm, "> "));

const row = (cells) => `| ${cells.join(" | ")} |`;

const WRITERS = {
  code: ({ text, language }) => fenced(text, language),
  rule: () => "---",
  quote: ({ lines }) => lines.map((line) => `> ${inert(line)}`).join("\n>\n"),
  list: ({ items }) => items.map(({ isInner, bullet, text }) => `${isInner ? "   " : ""}${bullet} ${inert(text)}`).join("\n"),
  table: ({ header, rows }) =>
    [header?.map(inert) ?? rows[0].map(() => ""), rows[0].map(() => "---"), ...rows.map((cells) => cells.map(inert))].map(row).join("\n"),
  heading: ({ text }) => `## ${inert(text)}`,
  note: ({ text }) => `_${inert(text)}_`,
  paragraph: ({ text }) => inert(text),
};

/** `notices` are the lines that the page shows with the answer. */
export function asMarkdown(result, notices) {
  const { query, question, filters, answer, unsupported, citations } = result;
  const scope = partsOf(filters).map((part) => part.label);
  const source = (citation) => [
    `**[${citation.number}]** ${oneLine([place(citation), citation.date].filter(Boolean).join(" · "))}`,
    ...quotesOf(citation).map(quoted),
  ];
  const blocks = [
    `# ${oneLine(query)}`,
    `Asked on ${new Date(result.started_at * 1000).toLocaleDateString("en", { dateStyle: "long" })}.`,
    question !== query && `Read as: ${oneLine(question)}`,
    scope.length && `Scope: ${oneLine(scope.join(", "))}`,
    ...notices.map((line) => `**Note:** ${oneLine(line)}`),
    ...blocksOf(answer, unsupported).map((block) => WRITERS[block.kind](block)),
    citations.length && "## Sources",
    ...citations.flatMap(source),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

export const exportAnswer = (result, notices) =>
  save(new Blob([asMarkdown(result, notices)], { type: "text/markdown" }), `${fileName(result.query)}.md`);
