"""Puts a draft into the engine, less the rows that its constraints or the author's invariants rule out."""

from collections.abc import Sequence

from sqldojo.engines.base import Checked, RowsRefused, Scratch, Snapshot
from sqldojo.judging.hidden.draft import REAL, VARIED, Draft, Record
from sqldojo.judging.hidden.settle import MENDING_ROUNDS, settle
from sqldojo.judging.invariants.base import Invariant
from sqldojo.sandbox.meter import Meter
from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql.values import Row

_MAX_REFUSALS = 6
_MAX_ATTEMPTS = 120
_SUSPECTS = 8
_INVARIANT_STEPS = 5_000_000


class Loader:
    def __init__(
        self, scratch: Scratch, meter: Meter, rules: Sequence[Invariant], declared: Sequence[Checked]
    ) -> None:
        self.scratch = scratch
        self.builds = 0
        self._meter = meter
        self._rules = rules
        self._declared = declared

    def load(self, draft: Draft) -> Snapshot | None:
        """Changes the draft until it is valid. None if that fails."""
        snapshot = self._accepted(draft, MENDING_ROUNDS)
        broken = [] if snapshot is None else self._broken(snapshot)
        limit = self.builds + _MAX_ATTEMPTS
        while broken and self.builds < limit:
            better = self._improved(draft, broken)
            if better is None:
                return None
            trial, snapshot, broken = better
            draft.rows, draft.changed = trial.rows, trial.changed
            draft.drop(())
        return None if broken else snapshot

    def load_as_is(self, draft: Draft) -> Snapshot | None:
        """Recomputes what is derived, and drops rows that depend on missing ones, but mends nothing else."""
        snapshot = self._accepted(draft, 0)
        return None if snapshot is None or self._broken(snapshot) else snapshot

    def _accepted(self, draft: Draft, mending_rounds: int) -> Snapshot | None:
        for _ in range(_MAX_REFUSALS):
            if not settle(draft, self._rules, mending_rounds):
                break
            self.builds += 1
            try:
                return self.scratch.build(draft.contents())
            except RowsRefused as refusal:
                rows = [
                    draft.rows[table][place] for table, places in refusal.rows.items() for place in places
                ]
                draft.drop({row for row in rows if not (mending_rounds and _restore(draft, row))})
        return None

    def _broken(self, snapshot: Snapshot) -> list[Row]:
        """What the author's invariants return."""
        rows: list[Row] = []
        for invariant in self._declared:
            with self._meter.sub_budget(_INVARIANT_STEPS):
                (outcome,) = self.scratch.run_each(invariant, [snapshot])
            rows += [()] if isinstance(outcome, QueryFailed) else outcome
        return rows

    def _improved(self, draft: Draft, broken: list[Row]) -> tuple[Draft, Snapshot, list[Row]] | None:
        """An invariant names no row to blame. So one that it may mean is made real again, or dropped."""
        shown = set(map(str, broken[0]))
        read = {table for invariant in self._declared for table in invariant.tables}
        places = [
            (table, place)
            for table, rows in draft.rows.items()
            if table in read
            for place in range(len(rows))
        ]

        def likeness(where: tuple[str, int]) -> int:
            return len(shown.intersection(map(str, draft.rows[where[0]][where[1]].cells.values())))

        places.sort(key=likeness, reverse=True)
        for table, place in places[: _SUSPECTS if places and likeness(places[0]) else None]:
            for action in ("restore", "drop"):
                trial = draft.copy()
                row = trial.rows[table][place]
                if action == "drop":
                    trial.drop({row})
                elif not _restore(trial, row):
                    continue
                snapshot = self._accepted(trial, 0)
                if snapshot is not None and len(left := self._broken(snapshot)) < len(broken):
                    return trial, snapshot, left
        return None


def _restore(draft: Draft, row: Record) -> bool:
    """Gives the varied cells that are no keys their real values back. False if there are none."""
    table = draft.plans[row.table]
    keys = table.referring.union(*table.unique_keys)
    names = [
        n
        for n, value in row.real.items()
        if n not in keys and row.cells[n] != value and row.wanted.get(n) == VARIED
    ]
    for name in names:
        row.cells[name], row.wanted[name] = row.real[name], REAL
    return bool(names)
