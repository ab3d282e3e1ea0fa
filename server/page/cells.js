// A survey's cells: what each says, how it sorts and filters, and the panel's view of one.

import { el, isolated, prose } from "./dom.js";
import { documentActions } from "./links.js";
import { openView } from "./panel.js";
import { passageView } from "./passage.js";
import { unmarked } from "./quoting.js";

const MEANINGS = {
  not_stated: "The whole document was read, and it does not say so.",
  unverified: "The model's quote is not in the document, so this value is not counted.",
  not_read: "The document was not read for this column, so the cell is not counted.",
  quoted: "No model read the document. These are its closest passages, which may not answer the question.",
};
const FIGURES = new Intl.NumberFormat("en", { maximumFractionDigits: 20, useGrouping: "min2" });
const compareTexts = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" }).compare;
const BOUND = /^(<=|>=|<|>|=)\s*(\S+)$/;

export const NOT_READ = { value: null, status: "not_read", citations: [], unit: "", remark: "" };

const isKnown = ({ status }) => status === "found" || status === "not_stated";

export function valueOf({ value, unit, status, citations }) {
  if (status === "quoted") return citations.length ? unmarked(citations[0].quote, { document: citations[0].document }) : "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return `${FIGURES.format(value)} ${unit}`.trim();
  return [value ?? []].flat().join("; ");
}

/** What stands in a cell beside its value, or in its place. */
export function labelOf(cell) {
  if (cell.status === "not_stated") return valueOf(cell) ? "" : "not stated";
  if (cell.status === "quoted") return cell.citations.length ? "" : "no passage";
  return { unverified: "unverified", not_read: "not read" }[cell.status] ?? "";
}

/** The one choice under which a cell is filtered. One that is not counted is neither a yes nor a no. */
export const choiceOf = (cell) => labelOf(cell) || valueOf(cell);

/** Cells with no value to go by come last, in either direction. Amounts in different units are not compared. */
export function sortKey(cell) {
  if (labelOf(cell)) return { group: `~${cell.status}`, value: 0 };
  return typeof cell.value === "number" ? { group: `#${cell.unit}`, value: cell.value } : { group: "", value: valueOf(cell) };
}

export function sorted(rows, keyOf, direction) {
  const byValue = (a, b) => (typeof a === "number" ? a - b : a === b ? 0 : compareTexts(a, b));
  const compare = ([a], [b]) => (a.group === b.group ? direction * byValue(a.value, b.value) : a.group < b.group ? -1 : 1);
  return rows.map((row) => [keyOf(row), row]).sort(compare).map(([, row]) => row);
}

/** A test for what was typed above a column: words, or for a number or a date a bound such as `> 2030`. */
export function cellTest(typed, type) {
  const [, sign, bound] = (["number", "date"].includes(type) && BOUND.exec(typed.trim())) || [];
  if (!sign) return (cell) => holds(`${valueOf(cell)} ${typeof cell.value === "number" ? cell.value : ""} ${labelOf(cell)}`, typed);
  return (cell) => {
    if (!isKnown(cell) || cell.value === null) return false;
    const order = type === "number" ? cell.value - +bound.replaceAll(",", "") : compareTexts(String(cell.value).slice(0, bound.length), bound);
    return order === 0 ? sign.includes("=") : order < 0 ? sign[0] === "<" : order > 0 && sign[0] === ">";
  };
}

export const holds = (text, typed) => typed.toLowerCase().split(/\s+/).every((word) => text.toLowerCase().includes(word));

/** The subject is a `document`, a `column`, its `cell`, the row's `error`, and which of its quotes to show, `at`. */
export const cellView = { title: ({ document }) => document, content, shown: passageView.shown };

async function content(subject, setTitle) {
  const { document, column, cell, error, at = 0 } = subject;
  const { citations, value } = cell;
  const isItemized = Array.isArray(value) && value.length === citations.length;
  const tab = (_, place) =>
    el("button.chip", { "aria-pressed": String(place === at), onclick: () => openView("cell", { ...subject, at: place }) }, isolated(isItemized ? value[place] : `Quote ${place + 1}`));
  const said = cell.status !== "quoted" && [valueOf(cell), labelOf(cell)].filter(Boolean).join(" · ");
  return [
    el(
      "div.about-cell",
      {},
      prose("p.dim", {}, column.question),
      said && prose("p.title", {}, said),
      [MEANINGS[cell.status], cell.remark, error].map((line) => line && prose("p.note", {}, line)),
      citations.length > 1 && el("p.chips", {}, citations.map(tab)),
    ),
    citations.length ? await passageView.content(citations[at], setTitle) : documentActions(document),
  ];
}
