// A small database on which a query is wrong, with the two results side by side.

import { button, disclosure, el, failure, fill } from "./dom.js";
import { sqlBlock } from "./highlight.js";
import { resultTable, rowsTable } from "./tables.js";
import { counted } from "./words.js";

/** A section, `node`, that fills itself from `find()` and is then `loaded`. */
export function counterexample(find) {
  const body = el("div.stack");
  async function load() {
    fill(body, el("p.muted", { role: "status" }, "Looking for a small database that shows the mistake…"));
    try {
      const found = await find();
      fill(body, found ? view(found) : el("p", {}, "No database was found on which this query is wrong."));
    } catch (error) {
      fill(body, failure(error), el("div", {}, button("Retry", load)));
    }
  }
  const node = el("section.counterexample", { "aria-label": "Counterexample" }, el("h3", {}, "Counterexample"), body);
  return { node, loaded: load() };
}

function view({ setup_sql, row_count, tables, expected, actual, missing, extra }) {
  const isEmpty = ({ result }) => result.row_count === 0 && result.error == null;
  const [empty, filled] = [tables.filter(isEmpty), tables.filter((table) => !isEmpty(table))];
  const script = sqlBlock(setup_sql);
  const size = tables.length ? `this database of ${counted(row_count, "row")}` : "this database";
  return [
    el("p", {}, `On ${size}, ${difference(expected, actual, missing, extra)}.`),
    tables.length ? el("div.given", {}, filled.map(givenTable)) : script,
    empty.length > 0 && el("p.muted.small", {}, `Empty: ${empty.map(({ name }) => name).join(", ")}`),
    el(
      "div.sides",
      {},
      side("good", "Expected", expected, { marked: missing, mark: "missing" }),
      side("bad", "This query", actual, { marked: extra, mark: "extra" }),
    ),
    tables.length > 0 && disclosure("SQL that builds this database", script),
  ];
}

function givenTable({ name, result }) {
  const isWhole = result.error == null && result.rows.length === result.row_count;
  const table = isWhole ? rowsTable(name, result.columns, result.rows) : resultTable(name, result);
  return el("div", {}, el("h4.mono", {}, name), table);
}

const side = (tone, title, result, marks) => el(`div.${tone}`, {}, el("h4", {}, title), resultTable(title, result, marks));

function difference(expected, actual, missing, extra) {
  if (actual.error != null) return "the query fails";
  const [wanted, given] = [expected.columns.length, actual.columns.length];
  if (wanted !== given) return `the query returns ${counted(given, "column")}, not ${wanted}`;
  const faults = [
    missing.length > 0 && `misses ${counted(missing.length, "expected row")}`,
    extra.length > 0 && `returns ${counted(extra.length, "row")} that it should not`,
  ].filter(Boolean);
  if (expected.rows.length < expected.row_count || actual.rows.length < actual.row_count) return "the results differ";
  return faults.length ? `the query ${faults.join(" and ")}` : "the results differ: check the order of rows and columns";
}
