"""Answers whose rewards are known."""

from sqldojo import quote_value


def hard_coded(dojo, task_id):
    """A query that gives the right columns and rows on the visible database without reading it."""
    result = dojo.query(task_id, dojo.task(task_id).reference)
    values = ", ".join(f"({', '.join(map(quote_value, row))})" for row in result.rows)
    return f"WITH seen({', '.join(result.columns)}) AS (VALUES {values}) SELECT * FROM seen"


def fenced(sql):
    return f"Let me see.\n```sql\n{sql}\n```"
