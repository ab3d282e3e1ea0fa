// Lines of `| a | b |` as tables. No value is ever put under a name that is not known to be its own.

export const APART = "These cells are not known to line up with those above.";

const CELL = /\|(?!\s*$)((?:\\.?|[^|\\])*)/g;

const cellsOf = (line, start = 0) => [...line.matchAll(CELL)].map(({ 1: text, index }) => ({ text, at: start + index + 1 }));

/** A spreadsheet's row of dashes, `| - | - |`, is data. */
function isRule(line = "") {
  const cells = cellsOf(line).map(({ text }) => text);
  return cells.every((text) => /^:?-+:?$/.test(text.trim())) && cells.some((text) => text !== " - ");
}

/**
 * Each table is `{header, rows, isApart}`, and each cell `{text, at}`, with its place in `lines`.
 *
 * A header is a row with a rule under it; otherwise it is null. A row with another number of cells does not say which
 * columns they are in, so it begins a table that `isApart`. With `isGrid` the cells are known to be in their columns, and a
 * short row only lacks its last, empty ones.
 */
export function tablesOf(lines, isGrid = false) {
  const tables = [];
  const found = [...lines.matchAll(/.+/g)];
  const width = isGrid ? Math.max(...found.map(([line]) => cellsOf(line).length)) : 0;
  let header = null;
  for (const [place, { 0: line, index }] of found.entries()) {
    if (isRule(line)) continue;
    const cells = cellsOf(line, index);
    while (cells.length < width) cells.push({ text: "", at: index });
    const below = found[place + 1]?.[0];
    if (isRule(below) && cellsOf(below).length === cells.length) {
      header = cells.some(({ text }) => text.trim()) ? cells : null;
      tables.push({ header, width: cells.length, rows: [] });
    } else if (tables.at(-1)?.width === cells.length) {
      tables.at(-1).rows.push(cells);
    } else if (cells.length) {
      const fits = header?.length === cells.length;
      tables.push({ header: fits ? header : null, width: cells.length, rows: [cells], isApart: !fits && tables.length > 0 });
    }
  }
  // A header that fits none of the rows below it is only a line of text.
  return tables.map((table) => (table.rows.length ? table : { header: null, rows: [table.header] })).filter(({ rows }) => rows[0]);
}

/** A figure that is out of sight, or half in it, misleads. A wide table is turned on its side if it then fits, or says that it scrolls. */
export function fitTables(container) {
  const overflows = (table) => table.scrollWidth > table.clientWidth + 1;
  for (const table of container.querySelectorAll("table:not(.stacked)")) {
    table.classList.remove("turned", "wide");
    if (!overflows(table)) continue;
    table.style.setProperty("--cells", table.rows[0].cells.length);
    table.classList.add("turned");
    if (overflows(table)) table.classList.replace("turned", "wide");
  }
}

/** Keep the tables in `container` fitted to its width. Returns a function to call when they are new. */
export function keepFitted(container) {
  let width = 0;
  const refit = () => requestAnimationFrame(() => fitTables(container));
  new ResizeObserver(([{ contentRect }]) => width !== (width = contentRect.width) && refit()).observe(container);
  return () => fitTables(container);
}
