"""Makes a database smaller and more like the real one for as long as two queries still differ on it."""

from collections.abc import Callable

from sqldojo.judging.hidden.draft import Draft
from sqldojo.sql.schema import ForeignKey

# Rows inserted over all attempts.
_MAX_WORK = 120_000
_MAX_ROWS_TO_RESTORE = 40

Differs = Callable[[Draft], object]
"""Makes a draft valid, which may drop more rows, and tells whether the queries differ on what is left."""


def shrink(draft: Draft, differs: Differs) -> Draft:
    shrinker = _Shrinker(draft, differs)
    shrinker.drop_rows()
    for table, plan in draft.plans.items():
        for key in plan.foreign_keys:
            shrinker.repoint(table, key)
    shrinker.drop_rows()
    if shrinker.draft.size <= _MAX_ROWS_TO_RESTORE:
        shrinker.restore_cells()
    return shrinker.draft


class _Shrinker:
    def __init__(self, draft: Draft, differs: Differs) -> None:
        self.draft = draft
        self._differs = differs
        self._work = 0

    def drop_rows(self) -> None:
        chunk = max(map(len, self.draft.rows.values()), default=0)
        while chunk and self._work < _MAX_WORK:
            before = self.draft.size
            for table in list(self.draft.rows):
                start = 0
                while start < len(self.draft.rows[table]) and self._work < _MAX_WORK:
                    trial = self.draft.copy()
                    del trial.rows[table][start : start + chunk]
                    start += 0 if self._try(trial) else chunk
            if chunk > 1 or self.draft.size == before:
                chunk //= 2

    def repoint(self, table: str, key: ForeignKey) -> None:
        """To free its parent for dropping, each row refers to nothing or to the first row's parent."""
        name = key.columns[0]
        for place in (
            range(min(len(self.draft.rows[table]), _MAX_ROWS_TO_RESTORE))
            if name in self.draft.plans[table].profile.stored
            else ()
        ):
            for value in [None] * (name in self.draft.plans[table].nullable) + [
                self.draft.rows[table][0].cells[name]
            ]:
                if self._set(table, place, name, value):
                    break

    def restore_cells(self) -> None:
        """What is left changed is then what tells the queries apart."""
        for table, plan in self.draft.plans.items():
            for place, row in enumerate(self.draft.rows[table]):
                for name, value in row.real.items():
                    if name not in plan.referring and not plan.profile.columns[name].is_id:
                        self._set(table, place, name, value)

    def _set(self, table: str, place: int, name: str, value: object) -> bool:
        rows = self.draft.rows[table]
        if place >= len(rows) or rows[place].cells[name] == value:
            return True
        trial = self.draft.copy()
        trial.set(trial.rows[table][place], name, value)
        return self._try(trial)

    def _try(self, trial: Draft) -> bool:
        self._work += trial.size
        is_better = self._work < _MAX_WORK and bool(self._differs(trial))
        self.draft = trial if is_better else self.draft
        return is_better
