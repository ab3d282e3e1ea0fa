// An answer with its sources, as a Markdown file.

import { save } from "./dom.js";
import { markUnsupported } from "./markdown.js";
import { quotesOf } from "./quoting.js";
import { partsOf } from "./scope.js";
import { place } from "./words.js";

const literal = (text) => text.replace(/[\\`*_[\]<>~&#]/g, "\\$&");
const oneLine = (text) => literal(text.replace(/\s+/g, " ").trim());

// An answer keeps its emphasis, lists and code. As on the page, its links, images and HTML stay text.
const ACTIVE = /^```\w*\n[^]*?\n```$|(?<!`)`[^`\n|]+`(?!`)|\\.|(<|(?<=\])[(:]|`)/gm;
const inert = (markdown) => markdown.replace(ACTIVE, (kept, active) => (active ? `\\${active}` : kept));

/** `notices` are the lines that the page shows with the answer. */
export function exportAnswer(result, notices) {
  const { query, question, filters, answer, unsupported, citations } = result;
  const scope = partsOf(filters).map((part) => part.label);
  const source = (citation) => [
    `**[${citation.number}]** ${oneLine([place(citation), citation.date].filter(Boolean).join(" · "))}`,
    ...quotesOf(citation).map((quote) => literal(quote).replace(/^/gm, "> ").replaceAll("\n", "  \n")),
  ];
  const blocks = [
    `# ${oneLine(query)}`,
    `Asked on ${new Date(result.started_at * 1000).toLocaleDateString("en", { dateStyle: "long" })}.`,
    question !== query && `Read as: ${oneLine(question)}`,
    scope.length && `Scope: ${oneLine(scope.join(", "))}`,
    ...notices.map((line) => `**Note:** ${oneLine(line)}`),
    inert(markUnsupported(answer, unsupported, "", " *(unsupported)*")),
    citations.length && "## Sources",
    ...citations.flatMap(source),
  ];
  const name = query.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)?.join("-").slice(0, 60) || "answer";
  save(new Blob([`${blocks.filter(Boolean).join("\n\n")}\n`], { type: "text/markdown" }), `${name}.md`);
}
