// Colours SQL. The text is never changed, only cut into spans.

import { el } from "./dom.js";

const KEYWORDS = new Set(
  `ALL AND AS ASC BETWEEN BY CASE CAST CHECK COLLATE CREATE CROSS CURRENT DEFAULT DESC DISTINCT ELSE END ESCAPE EXCEPT
  EXISTS FILTER FIRST FOLLOWING FOREIGN FROM FULL GLOB GROUP HAVING IN INNER INSERT INTERSECT INTO IS JOIN KEY LAST
  LEFT LIKE LIMIT NATURAL NOT NULL NULLS OFFSET ON OR ORDER OUTER OVER PARTITION PRAGMA PRECEDING PRIMARY RANGE
  RECURSIVE REFERENCES RIGHT ROW ROWS SELECT TABLE THEN UNBOUNDED UNION UNIQUE USING VALUES VIEW WHEN WHERE WINDOW
  WITH`.split(/\s+/),
);
// Closing marks are optional, so that one pass is enough for any text.
const TOKEN = new RegExp(
  [
    /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))/,
    /(?<string>'[^']*'?)/,
    /"[^"]*"?|`[^`]*`?|\[[^\]]*\]?/,
    /(?<number>\d[\w.]*)/,
    /(?<word>[\p{L}_][\p{L}\d_$]*)/u,
  ]
    .map((part) => part.source)
    .join("|"),
  "gu",
);
// Above the longest query that can be graded. A span a token would make longer text slow to edit.
const MAX_COLOURED_CHARACTERS = 30_000;

export function highlight(sql) {
  if (sql.length > MAX_COLOURED_CHARACTERS) return [sql];
  const pieces = [];
  let done = 0;
  for (const match of sql.matchAll(TOKEN)) {
    const end = match.index + match[0].length;
    const kind = kindOf(match.groups, sql[end]);
    if (!kind) continue;
    pieces.push(sql.slice(done, match.index), el(`span.sql-${kind}`, {}, match[0]));
    done = end;
  }
  return [...pieces, sql.slice(done)];
}

export const sqlBlock = (sql) => el("pre.code", {}, highlight(sql.trim()));

function kindOf(groups, following) {
  if (!groups.word) return Object.keys(groups).find((name) => groups[name]);
  if (KEYWORDS.has(groups.word.toUpperCase())) return "keyword";
  return following === "(" ? "function" : null;
}
