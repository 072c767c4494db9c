"""Turns planned rows into whole ones. Each starts as a real row, changed only where a test needs it."""

from itertools import product
from typing import Any

from sqldojo.judging.forms.base import Scene
from sqldojo.judging.forms.dates import Dates
from sqldojo.judging.forms.documents import Documents
from sqldojo.judging.forms.text import Text
from sqldojo.judging.hidden.domain import Domain, identities, identity
from sqldojo.judging.hidden.draft import PLANTED, VARIED, Draft, Record, TablePlan
from sqldojo.judging.hidden.plan import Plan
from sqldojo.judging.hidden.planned_rows import PartialRow, PlannedRows
from sqldojo.judging.hidden.style import Style
from sqldojo.judging.invariants.aggregates import StoredAggregate
from sqldojo.judging.profile.declared import is_checked
from sqldojo.judging.profile.tables import Cells
from sqldojo.sql.schema import ForeignKey


class Filler:
    def __init__(self, plan: Plan, style: Style, scene: Scene) -> None:
        self._plan = plan
        self._style = style
        self._scene = scene
        self._dice = scene.dice
        self._draft = Draft(plan.tables, scene.dice)

    def fill(self, planned: PlannedRows, given: Draft | None = None) -> Draft:
        """The tables of a `given` draft keep their rows. The result may still break invariants."""
        dice, style, kept = self._dice, self._style, given.rows if given else {}
        for name, records in kept.items():
            planned.rows[name] = [row.cells for row in records]
            for row in records:
                row.wanted = dict.fromkeys(row.cells, PLANTED)
            self._draft.add(name, records)
            self._draft.changed.update((name, column) for column in self._plan.tables[name].profile.stored)
        for name, table in self._plan.tables.items() if style.unjoined else ():
            for partial in planned.rows[name]:
                partial.update(self._with_real_parents(table) | partial)
        planned.add_parents()
        for name, table in reversed(self._plan.tables.items()):
            rows = planned.rows[name]
            count = dice.below(style.rows + 1)
            count += style.depth * any(key.parent == name for key in table.foreign_keys)
            rows += [self._with_real_parents(table) for _ in range(count or not rows)]
            planned.add_parents(name)
            for key in table.foreign_keys:
                if key.columns in table.unique_keys and key.parent != name:
                    # Each row needs a parent of its own.
                    planned.rows[key.parent] += [{} for _ in range(len(rows) - len(planned.rows[key.parent]))]
        for name, table in self._plan.tables.items():
            if name not in kept:
                partials = dice.shuffled(planned.rows[name])
                # A chain hangs from the rows that were planted, which would otherwise break it.
                self._add_rows(table, sorted(partials, key=len, reverse=True) if style.depth else partials)
        for name, table in self._plan.tables.items():
            for key in table.foreign_keys:
                self._refer(table, key, self._draft.rows[name])
        for rule in self._plan.rules:
            if isinstance(rule, StoredAggregate) and rule.needs_child:
                self._add_children(rule)
        return self._draft

    def _with_real_parents(self, table: TablePlan) -> PartialRow:
        """The less a style changes, the more of its rows bring along those that they really refer to."""
        known = table.profile
        if not (table.foreign_keys and known.size):
            return {}
        if not self._style.unjoined and self._dice.chance(self._style.change):
            return {}
        real = known.row(self._dice.below(known.size))
        return {
            name: real[name]
            for key in table.foreign_keys
            if key.parent != known.name
            for name in key.columns
            if real.get(name) is not None
        }

    def _add_rows(self, table: TablePlan, partials: list[PartialRow]) -> list[Record]:
        dice, style, name = self._dice, self._style, table.profile.name
        rows: list[Record] = []
        for partial in partials:
            is_twin = rows and dice.chance(style.twins)
            row = Record(name, rows[-1].real if is_twin else self._real_row(table, partial))
            if partial:
                row.cells.update(partial)
                row.wanted = dict.fromkeys(partial, PLANTED)
            rows.append(row)
        self._draft.add(name, rows)
        self._draft.changed.update(product([name], set[str]().union(*partials)))
        referring, distinct = table.referring, table.distinct
        if style.untied:
            distinct = list(dict.fromkeys(distinct + [column for own, column in style.untied if own == name]))
        for column in table.read if table.profile.size else table.profile.stored:
            if column not in referring and (dice.chance(style.change) or not table.profile.size):
                self._vary(table, column, rows, is_distinct=column in distinct)
        for column in table.nullable.difference(table.read, referring) if style.nulls > 0.1 and rows else ():
            # Some query may count them. A set has no order, so no dice decide where.
            row = rows[len(column) % len(rows)]
            if column not in row.wanted:
                self._draft.set(row, column, None)
        for column in distinct if len(self._draft.rows[name]) > 1 else ():
            if column not in referring:
                self._tell_apart(table, column)
        return rows

    def _real_row(self, table: TablePlan, partial: PartialRow) -> Cells:
        """If there is one, a row that has a planted value already."""
        known, dice = table.profile, self._dice
        if not known.size:
            return {name: table.domains[name].real[0] for name in known.stored}
        best = None
        for name, value in partial.items():
            column = known.columns[name]
            # Ids belong to no name, so they do not always bring their own row.
            if value in column.places and not (
                column.is_id and (best or dice.chance(self._style.change / 2))
            ):
                best = column.places[value]
        return known.row(dice.pick(best) if best else dice.below(known.size))

    def _vary(self, table: TablePlan, column: str, rows: list[Record], *, is_distinct: bool) -> None:
        dice, style, domain, known = (
            self._dice,
            self._style,
            table.domains[column],
            table.profile.columns[column],
        )
        if not known.filled and known.has_nulls and not domain.featured:
            return
        if isinstance(domain.form, Text):
            related = 0.6 if domain.is_reshaped else 0.0
        elif known.is_id and not isinstance(domain.form, Dates):
            related = 0.0
        else:
            related = 0.85 if isinstance(domain.form, Dates | Documents) or len(domain.real) < 3 else 0.5
        is_related = dice.chance(related)
        if (
            is_distinct
            and not is_related
            and not known.is_id
            and isinstance(domain.form, Text)
            and not domain.featured
        ):
            palette = []
        else:
            palette = domain.palette(
                self._scene, len(rows) if is_distinct else style.width, related=is_related
            )
        nulls = (
            style.nulls
            if column in table.nullable and (table.profile.name, column) not in style.untied
            else 0
        )
        certain = dice.pick(rows) if nulls > 0.1 and len(rows) > 2 else None
        for row in rows:
            if column not in row.wanted:
                if nulls and (row is certain or dice.chance(nulls)):
                    row.cells[column], row.wanted[column] = None, VARIED
                elif palette:
                    row.cells[column], row.wanted[column] = dice.pick(palette), VARIED
        self._draft.changed.add((table.profile.name, column))

    def _tell_apart(self, table: TablePlan, column: str) -> None:
        rows = self._draft.rows[table.profile.name]
        texts = identities([row.cells[column] for row in rows])
        used = set(texts)
        if len(used) == len(texts):
            return
        domain, is_read, seen, free = table.domains[column], column in table.read, set(), []
        for row, text in zip(rows, texts, strict=True):
            if row.wanted.get(column) == PLANTED:
                seen.add(text)
            else:
                free.append((row, text))
        for row, text in free:
            if text not in seen:
                seen.add(text)
            elif (value := row.cells[column]) is not None:
                other = self._another(domain, value, used) if is_read else domain.unused(self._dice, used)
                self._draft.set(row, column, other)

    def _another(self, domain: Domain, value: Any, used: set[str]) -> Any:
        """Dates stay near one another."""
        for number in (
            (1, 2, 3 + self._dice.below(len(used)))
            if isinstance(domain.form, Dates) and not domain.is_closed
            else ()
        ):
            if identity(other := domain.form.other(value, number)) not in used:
                used.add(identity(other))
                return other
        return domain.unused(self._dice, used)

    def _refer(self, table: TablePlan, key: ForeignKey, rows: list[Record]) -> None:
        """Points each row that was given no parent at one, or at none if its key may be NULL."""
        dice, style, draft = self._dice, self._style, self._draft
        parents = list(draft.index(key).values())
        is_own = key.parent == table.profile.name
        favourites = [dice.pick(parents) for _ in range(2 * style.width)] if parents else []
        pairs = list(zip(key.columns, key.parent_columns, strict=True))
        nullable = [name for name in key.columns if name in table.nullable]
        free = []
        if key.columns in table.unique_keys:
            taken = {draft.parent(row, key) for row in rows if key.columns[0] in row.wanted}
            free = dice.shuffled([parent for parent in parents if parent not in taken])
        if is_own and is_checked(table.profile.table, key.columns[0]):
            # Such a check keeps a hierarchy free of cycles by asking for a lower id.
            rows = sorted(
                rows, key=lambda row: (str(type(value := row.cells[key.parent_columns[0]])), value or 0)
            )
        last, own_columns = None, set(key.columns)
        for place, row in enumerate(rows):
            if row.wanted.keys() >= own_columns:
                continue
            given = [(own, other) for own, other in pairs if own in row.wanted]
            options = [free.pop()] if free else favourites
            if is_own:
                options = [last] if last and (style.depth or dice.chance(0.3)) else rows[:place]
                last = row
            elif given:
                options = [
                    p
                    for p in parents
                    if all(str(p.cells[other]) == str(row.cells[own]) for own, other in given)
                ]
            if (
                nullable
                and not given
                and (not options or (dice.chance(style.nulls) and not (is_own and style.depth)))
            ):
                values: list[Any] = [None if own in nullable else row.cells[own] for own in key.columns]
            else:
                parent = dice.pick(options or [row] * is_own or parents or [None])
                values = [parent.cells[other] if parent else row.cells[own] for own, other in pairs]
            for name, value in zip(key.columns, values, strict=True):
                # A column that two keys share follows the first.
                if name not in row.wanted:
                    draft.set(row, name, value, VARIED if len(pairs) > 1 or name in table.read else 0)

    def _add_children(self, rule: StoredAggregate) -> None:
        """A total that is never empty needs rows to add up."""
        draft, key, table = self._draft, rule.key, self._plan.tables[rule.child]
        served = {draft.parent(row, key) for row in draft.rows[rule.child]}
        lacking = [
            {key.columns[0]: row.cells[key.parent_columns[0]]}
            for row in draft.rows[rule.table]
            if row not in served
        ]
        rows = self._add_rows(table, lacking)
        for other in table.foreign_keys:
            self._refer(table, other, rows)
