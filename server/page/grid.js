// A survey as a grid that fills as it runs. Only the rows in view are elements, so its size costs little.

import { api } from "./api.js";
import { cellTest, choiceOf, holds, labelOf, NOT_READ, sorted, sortKey, valueOf } from "./cells.js";
import { action, el, fill, isolated, prose, save } from "./dom.js";
import { openView } from "./panel.js";
import { count, fileName } from "./words.js";

const ROW_HEIGHT = 52; // Pixels.
const DRAWN = 40; // Rows: more than the highest grid shows.
const DRAWN_ABOVE = 10;
const GATHERED = 150; // Milliseconds, for which arriving rows wait to be sorted together.
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], PageUp: [-8, 0], PageDown: [8, 0] };
const TYPES = { text: "Text", boolean: "Yes or no", number: "Number", date: "Date", list: "List", choice: "Choice" };
const BOUNDS = { number: "e.g. > 1000", date: "e.g. < 2030" };

const cellOf = (row, column) => row.cells[column.name] ?? NOT_READ;

export class Grid {
  #columns = [];
  #rows = [];
  #places = new Map(); // Of each document's row, while the survey runs.
  #shown = [];
  #drawn = new Map();
  #tests = new Map();
  #order = null;
  #cursor = [0, 0]; // The grid is one stop for Tab, and the arrow keys move within it.
  #timer = 0;
  #choices = new Map(); // The list under each heading that has one.
  #cost = "";

  #progress = el("p.note.progress-line", { hidden: "" });
  #count = el("span.dim", { role: "status" });
  #buttons = el("span.actions", {});
  #matching = el("input", { type: "checkbox" });
  #matchingLabel = el("label", { hidden: "" }, this.#matching, " Only those that match");
  #form = el("div", {});
  #head = el("thead", {});
  #body = el("tbody", {});
  #table = el("table", { role: "grid", "aria-label": "Survey" }, this.#head, this.#body);
  #sheet = el("div.extent", {}, this.#table);
  #window = el("div.window", {}, this.#sheet);
  #grid = el("div", { hidden: "" }, el("div.tools", {}, this.#count, this.#matchingLabel, this.#buttons), this.#form, this.#window);
  element = el("section.survey", {}, this.#progress, this.#grid);

  constructor() {
    this.#table.style.setProperty("--row", `${ROW_HEIGHT}px`);
    this.#window.onscroll = () => this.#draw();
    this.#body.onkeydown = (event) => this.#move(event);
    this.#matching.onchange = () => this.#filter("matches", this.#matching.checked && ((row) => row.matches));
  }

  /** After a broken connection it begins again, and the rows that were read stay. */
  start({ columns, documents, estimate }) {
    const known = new Map(this.#rows.map((row) => [row.document, row]));
    this.#setColumns(columns);
    this.#rows = documents.map((document) => known.get(document) ?? { document, cells: {}, isWaiting: true });
    this.#places = new Map(documents.map((document, place) => [document, place]));
    this.#cost = estimate.model_calls && ` · ${cost(estimate)} in all`;
    this.#showProgress(0, documents.length);
    this.#update();
  }

  add({ rows, done, total }) {
    for (const row of rows) if (this.#places.has(row.document)) this.#rows[this.#places.get(row.document)] = row;
    this.#showProgress(done, total);
    this.#timer ||= setTimeout(() => this.#update(), GATHERED);
  }

  /** `addColumn(column)` runs the survey again with one more. A run that was stopped keeps the rows that it sent. */
  finish({ run_id, query, table }, addColumn) {
    this.#progress.hidden = true;
    if (table) this.#setColumns(table.columns);
    this.#rows = table?.rows ?? this.#rows.map((row) => (row.isWaiting ? { ...row, isWaiting: false } : row));
    const download = (label, format) =>
      action("button.link", label, async () => save(await (await api.table(run_id, format)).blob(), `${fileName(query)}.${format}`));
    const add = el("button.link", { onclick: () => fill(this.#form, columnForm(table.columns, addColumn)).querySelector("input").focus() }, "Add a column");
    fill(this.#buttons, table && [table.kind === "documents" && add, download("Download CSV", "csv"), download("Download Excel", "xlsx")]);
    this.#update();
  }

  #showProgress(done, total) {
    const words = `${done.toLocaleString("en")} of ${count(total, "document")} read`;
    fill(this.#progress, el("progress", { max: total, value: done, "aria-label": "Documents read" }), words, this.#cost).hidden = false;
  }

  /** The same columns keep their order and filters. */
  #setColumns(columns) {
    if (JSON.stringify(columns) === JSON.stringify(this.#columns)) return;
    [this.#columns, this.#order] = [columns, null];
    for (const kept of [this.#tests, this.#drawn, this.#choices]) kept.clear();
    const byName = (row) => ({ group: "", value: row.document });
    const named = this.#typedFilter("Document", "Filter", (typed) => (row) => holds(row.document, typed));
    const heading = (column) => {
      const byCell = (row) => sortKey(cellOf(row, column));
      const test = (typed) => {
        const passes = cellTest(typed, column.type);
        return (row) => passes(cellOf(row, column));
      };
      const hasChoices = ["boolean", "choice"].includes(column.type);
      const filter = hasChoices ? this.#chosenFilter(column) : this.#typedFilter(column.name, BOUNDS[column.type] ?? "Filter", test);
      return this.#heading(column, byCell, filter);
    };
    fill(this.#head, el("tr", { "aria-rowindex": 1 }, this.#heading({ name: "Document" }, byName, named), columns.map(heading)));
    fill(this.#body);
    this.#table.style.setProperty("--columns", columns.length);
  }

  #heading({ name, question }, keyOf, filter) {
    const sort = () => {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of this.#head.querySelectorAll("th")) other.ariaSort = null;
      heading.ariaSort = direction > 0 ? "ascending" : "descending";
      this.#order = [keyOf, direction];
      this.#rearrange();
    };
    const heading = el("th", { scope: "col" }, el("button", { onclick: sort, title: question }, isolated(name)), filter);
    return heading;
  }

  #typedFilter(name, placeholder, testFor) {
    const oninput = ({ target }) => this.#filter(target, target.value.trim() && testFor(target.value));
    return el("input", { type: "search", dir: "auto", placeholder, "aria-label": `Filter by ${name}`, oninput });
  }

  #chosenFilter(column) {
    const onchange = ({ target: { value } }) => this.#filter(column, value && ((row) => !row.isWaiting && choiceOf(cellOf(row, column)) === value));
    const select = el("select", { "aria-label": `Filter by ${column.name}`, onchange }, el("option", { value: "" }, "All"));
    this.#choices.set(column, select);
    return select;
  }

  #filter(key, test) {
    test ? this.#tests.set(key, test) : this.#tests.delete(key);
    this.#rearrange();
  }

  #rearrange() {
    this.#window.scrollTop = this.#cursor[0] = 0;
    this.#update();
  }

  #update() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    this.#grid.hidden = !this.#columns.length || !this.#rows.length;
    const tests = [...this.#tests.values()];
    this.#shown = this.#rows.filter((row) => tests.every((test) => test(row)));
    if (this.#order) this.#shown = sorted(this.#shown, ...this.#order);
    const some = this.#shown.length < this.#rows.length ? `${this.#shown.length.toLocaleString("en")} of ` : "";
    const counted = some + count(this.#rows.length, "row");
    if (this.#count.textContent !== counted) fill(this.#count, counted);
    this.#matchingLabel.hidden = !this.#rows.some(({ matches }) => matches === false);
    for (const [column, select] of this.#choices) offerChoices(select, column, this.#rows);
    this.#table.ariaRowCount = this.#shown.length + 1;
    this.#draw();
  }

  /** A row that stays in view keeps its element, so that neither a click nor the focus is lost while others arrive. */
  #draw() {
    const first = Math.max(0, Math.min(Math.floor(this.#window.scrollTop / ROW_HEIGHT) - DRAWN_ABOVE, this.#shown.length - DRAWN));
    const rows = this.#shown.slice(first, first + DRAWN);
    const wanted = new Map(rows.map((row) => [row, this.#drawn.get(row) ?? this.#row(row)]));
    // Taking out a row that has the focus lays the page out, and a shorter sheet would lose its scroll position.
    this.#sheet.style.minHeight = `${this.#sheet.offsetHeight}px`;
    for (const [row, element] of this.#drawn) if (!wanted.has(row)) element.remove();
    this.#drawn = wanted;
    const stop = Math.min(Math.max(this.#cursor[0], first), first + rows.length - 1);
    for (const [at, element] of [...wanted.values()].entries()) {
      if (this.#body.children[at] !== element) this.#body.insertBefore(element, this.#body.children[at] ?? null);
      element.ariaRowIndex = first + at + 2;
      for (const cell of element.cells) cell.firstChild.tabIndex = first + at === stop && cell.cellIndex === this.#cursor[1] ? 0 : -1;
    }
    this.#sheet.style.paddingBlock = `${first * ROW_HEIGHT}px ${(this.#shown.length - first - rows.length) * ROW_HEIGHT}px`;
    this.#sheet.style.minHeight = "";
  }

  #row(row) {
    const { document, error, isWaiting } = row;
    const button = (onclick, title, ...content) => el("button", { onclick, title }, prose("span", {}, content));
    const cell = (column) => {
      if (isWaiting) return el("td", { "data-status": "waiting" }, button(null, null, el("i", {}, "waiting")));
      const cell = cellOf(row, column);
      const [value, label] = [valueOf(cell), labelOf(cell)];
      const open = () => openView("cell", { document, column, cell, error });
      const content = [label && el("i", {}, label), label && value && " ", value, cell.remark && !label && el("i", {}, " (remark)")];
      return el("td", { "data-status": cell.status, "data-kind": cell.value === true ? "yes" : column.type }, button(open, cell.remark || error || value, content));
    };
    // Where there is room for only part of a path, the file's own name tells the rows apart.
    const cut = document.split("#")[0].lastIndexOf("/");
    const path = [document.slice(cut + 1), cut > 0 && [" ", el("i", {}, `in ${document.slice(0, cut)}`)]];
    const name = el("th", { scope: "row" }, button(() => openView("reader", { name: document }), document, path));
    return el("tr", { "data-matches": String(row.matches) }, name, this.#columns.map(cell));
  }

  #move(event) {
    const cell = event.target.closest("td, th");
    if (!cell || !(event.key in MOVES)) return;
    event.preventDefault();
    const within = (place, count) => Math.min(Math.max(place, 0), count - 1);
    const [down, across] = MOVES[event.key];
    const row = within(cell.parentElement.ariaRowIndex - 2 + down, this.#shown.length);
    this.#cursor = [row, within(cell.cellIndex + across, this.#columns.length + 1)];
    this.#draw();
    const target = this.#drawn.get(this.#shown[row])?.cells[this.#cursor[1]].firstChild;
    target?.focus({ preventScroll: true });
    target?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

/** Each value that the column holds, with its count. With no model its cells are quotations, which are no choices. */
function offerChoices(select, column, rows) {
  const cells = rows.filter((row) => !row.isWaiting).map((row) => cellOf(row, column));
  select.disabled = cells.some(({ status }) => status === "quoted");
  for (const [value, { length }] of select.disabled ? [] : Map.groupBy(cells, choiceOf)) {
    const option = [...select.options].find((each) => each.value === value) ?? select.appendChild(el("option", { value }));
    option.textContent = `${value} (${length.toLocaleString("en")})`;
  }
}

export const cost = ({ model_calls, input_tokens, output_tokens }) =>
  model_calls ? `about ${count(model_calls, "model call")} and ${count(input_tokens + output_tokens, "token")}` : "a search of each";

function columnForm(columns, addColumn) {
  const field = (label, control) => el("label", {}, label, control);
  const question = el("input", { required: "", maxlength: 2000, dir: "auto", placeholder: "What to ask of each document" });
  const name = el("input", { required: "", maxlength: 100, dir: "auto" });
  const type = el("select", {}, Object.entries(TYPES).map(([value, label]) => el("option", { value }, label)));
  const choices = el("input", { dir: "auto", placeholder: "red, green, blue" });
  const choosing = Object.assign(field("Choices", choices), { hidden: true });
  type.onchange = () => (choosing.hidden = !(choices.required = type.value === "choice"));
  name.oninput = () => {
    const isTaken = columns.some((column) => column.name.toLowerCase() === name.value.trim().toLowerCase());
    name.setCustomValidity(isTaken ? "Another column has this name." : "");
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const listed = choosing.hidden ? [] : choices.value.split(",").map((each) => each.trim()).filter(Boolean);
    if (await addColumn({ name: name.value, question: question.value, type: type.value, choices: listed })) form.remove();
  };
  const buttons = [el("button.primary", {}, "Add"), el("button", { type: "button", onclick: () => form.remove() }, "Cancel")];
  const form = el("form.new-column", { onsubmit }, field("Question to ask", question), field("Name", name), field("Type", type), choosing, el("span.chips", {}, buttons));
  return form;
}
