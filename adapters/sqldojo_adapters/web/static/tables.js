// Rows as a table. A cell is null, text, or {number: "its digits"}.

import { el, scroller } from "./dom.js";
import { counted, whole } from "./words.js";

/** Text that could be taken for NULL, a number or other text is put in quotes. */
const AMBIGUOUS = /^$|^[\s']|\s$|^(null|-?inf|[+-]?[\d.]+(e[+-]?\d+)?)$/i;

/** `marked` are the positions of rows to pick out, and `mark` is the word that follows each. */
export function rowsTable(label, columns, rows, { marked = [], mark } = {}) {
  const isNumeric = columns.map((_, at) => rows.some((row) => row[at]?.number));
  const numeric = (at) => (isNumeric[at] ? ".numeric" : "");
  const hasMarks = marked.length > 0;
  const head = el(
    "tr",
    {},
    columns.map((name, at) => el(`th${numeric(at)}`, { scope: "col" }, name)),
    hasMarks && el("th", { scope: "col" }, el("span.unseen", {}, "Difference")),
  );
  const body = rows.map((row, position) =>
    el(
      marked.includes(position) ? "tr.marked" : "tr",
      {},
      row.map((cell, at) => el(`td${numeric(at)}`, {}, cellView(cell))),
      hasMarks && el("td.mark", {}, marked.includes(position) && mark),
    ),
  );
  return scroller(label, el("table", {}, el("thead", {}, head), el("tbody", {}, body)));
}

export function resultTable(label, { columns, rows, row_count, error }, marks) {
  if (error != null) return el("p.notice.warn.mono", {}, error);
  const count = (rows.length < row_count ? `First ${whole(rows.length)} of ` : "") + counted(row_count, "row");
  return el("div.result", {}, rowsTable(label, columns, rows, marks), el("p.muted.small", {}, count));
}

function cellView(cell) {
  if (cell === null) return el("span.null", {}, "NULL");
  if (typeof cell === "object") return el("span.sql-number", {}, cell.number);
  return AMBIGUOUS.test(cell) ? el("span.sql-string", {}, `'${cell.replaceAll("'", "''")}'`) : cell;
}
