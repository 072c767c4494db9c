"""Words the server's errors for whoever wrote the statement."""

from psycopg import pq
from psycopg.pq.abc import PGresult

from sqldojo import MB, READ_ONLY, GradingError, Meter, OverLimit, QueryFailed
from sqldojo_packs.postgres.cluster import SESSION_BYTES

HAS_PARAMETER = "The query has a parameter such as $1. Write the value itself."
FAILED = pq.ExecStatus.FATAL_ERROR

_FIELD = pq.DiagnosticField


class SessionLost(GradingError):
    pass


def too_big(meter: Meter) -> BaseException:
    return meter.exceeded(
        f"The result exceeded the limit of {meter.budget.rows:,} rows or "
        f"{meter.budget.result_bytes // MB} MB. Filter it, or look for a missing join condition."
    )


def failure_of(result: PGresult) -> QueryFailed | None:
    """The statement's own failure, if any. One of the server or its disk is raised."""
    if result.status != FAILED:
        return None
    state, message = _field(result, _FIELD.SQLSTATE), _field(result, _FIELD.MESSAGE_PRIMARY)[:500]
    if state in ("53200", "53400"):
        return OverLimit(
            f"The query exceeded the memory limit of {SESSION_BYTES // MB} MB, or of 64 MB for one sort. "
            "Sort, group or nest less data."
        )
    # A script's own code can raise any state.
    is_raised = _field(result, _FIELD.SOURCE_FUNCTION) == "exec_stmt_raise"
    if state.startswith(("53", "57P", "58", "XX001", "XX002")) and not is_raised:
        raise GradingError(f"PostgreSQL failed: {message}")
    if state == "42501":
        return QueryFailed(f"The query was refused: {message}")
    if state == "25006":
        return QueryFailed(f"{READ_ONLY} This one was refused: {message}")
    if state == "08P01":
        return QueryFailed(HAS_PARAMETER)
    hint = _field(result, _FIELD.MESSAGE_HINT)[:300]
    return QueryFailed(f"{message}. {hint}" if hint else message)


def _field(result: PGresult, field: int) -> str:
    return (result.error_field(field) or b"").decode(errors="replace")
