"""All that is read from a script in order to test it. This is where sqlglot loads."""

from collections.abc import Collection, Iterator
from functools import cached_property, partial
from itertools import zip_longest

from msgspec.structs import replace

from sqldojo.engines.base import Checked
from sqldojo.judging.hidden.analysis import Analysis
from sqldojo.judging.hidden.generate import NO_HELP
from sqldojo.judging.worker.source import Source
from sqldojo.judging.writes import definitions
from sqldojo.judging.writes.definitions import Redefined
from sqldojo.sandbox.limits import MAX_REFERENCE_CHARACTERS
from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql import writes
from sqldojo.sql.editing import replacing, text_with
from sqldojo.sql.mutations.kinds import Mutant
from sqldojo.sql.mutations.mutate import MAX_MUTANTS, mutants_of
from sqldojo.sql.mutations.proofs import Facts
from sqldojo.sql.mutations.writes import script_of, write_mutants
from sqldojo.sql.probe.chance import computed_roundings
from sqldojo.sql.probe.plan import Outline
from sqldojo.sql.probe.ties import Ties
from sqldojo.sql.scopes import ResolvedQuery
from sqldojo.sql.scripts import is_about_transaction, is_write, statements_in_block
from sqldojo.sql.syntax import present, text
from sqldojo.sql.vocabulary import Vocabulary, tokens_of

# These keep the work for a very long script in step with its length.
_MAX_SELECTS = 24
_MAX_VARIANTS = 12
_MAX_STATEMENTS_MUTATED = 60


class ScriptAnalysis:
    """A budget must be in force, and the source's schema read."""

    def __init__(self, source: Source, sql: str, redefined: Redefined) -> None:
        self._source = source
        self._statements = writes.plain_statements(sql)
        self._tables = definitions.by_name(source.schema)
        self._later = {name: table for name, table in redefined.items() if table}
        self.tokens = tokens_of(sql)

    @cached_property
    def _implied(self) -> list[tuple[int, writes.Implied]]:
        """Each with the place of its statement."""
        return [
            (place, implied)
            for place, sql in enumerate(self._statements)
            if not is_about_transaction(sql)
            for implied in (writes.implied_selects(sql) if is_write(sql) else [writes.Implied(sql, str)])
        ][:_MAX_SELECTS]

    @cached_property
    def _analyses(self) -> list[Analysis]:
        schema = replace(self._source.schema, tables=tuple((self._tables | self._later).values()))
        return [
            Analysis(Checked(implied.select, (), (), frozenset()), schema) for _, implied in self._implied
        ]

    @property
    def degraded(self) -> str:
        return next((analysis.degraded for analysis in self._analyses if analysis.degraded), "")

    def for_planting(self, tables: Collection[str]) -> Analysis:
        """One query that holds all the SELECTs which it implies, and those of these tables' triggers."""
        triggers = [sql for name in tables for sql in self._tables[name.lower()].triggers]
        found = [
            self._checked(implied.select) or self._checked(writes.filter_select(self._statements[place]))
            for place, implied in self._implied
        ]
        others = [
            select for sql in self._statements for select in writes.surrounding_selects(sql, self._tables)
        ]
        others += [
            i.select for sql in triggers for i in writes.implied_selects(writes.plain_statements(sql)[-1])
        ]
        for sql in (inner for statement in self._statements for inner in statements_in_block(statement)):
            others += [i.select for i in writes.implied_selects(sql)] if is_write(sql) else [sql]
        found += map(self._checked, list(dict.fromkeys(others))[:_MAX_SELECTS])
        selects = list(dict.fromkeys(select.sql for select in found if select and select.tables))
        parts = [f"SELECT 1 FROM (\n{sql}\n) AS part_{number}" for number, sql in enumerate(selects)]
        whole = selects[0] if len(selects) == 1 else " UNION ALL ".join(parts) or "SELECT 1"
        analysis = Analysis(Checked(whole, (), (), frozenset(tables)), self._source.schema)
        # The columns that it only writes must vary too, or a write might change nothing.
        analysis.words.update(Vocabulary.of(self.tokens).words)
        return analysis

    def _checked(self, select: str) -> Checked | None:
        """None if it reads what the script has yet to make."""
        try:
            return self._source.connection.check(select, MAX_REFERENCE_CHARACTERS)
        except QueryFailed:
            return None

    def _rebuilt(self, place: int, implied: writes.Implied, select: str) -> str | None:
        sql = implied.rebuild(select)
        return sql and script_of([*self._statements[:place], sql, *self._statements[place + 1 :]])

    def variants(self, *, is_reference: bool) -> list[str]:
        """The script with its ties broken in other ways, and a reference's halves rounded the other way."""
        found = [
            [
                self._rebuilt(place, implied, select)
                for select in analysis.read(partial(_variants, implied.select, is_reference=is_reference))
                or ()
            ]
            for (place, implied), analysis in zip(self._implied, self._analyses, strict=True)
            if is_write(self._statements[place])
        ]
        return [sql for turn in zip_longest(*found) for sql in turn if sql][:_MAX_VARIANTS]

    def mutants(self, facts: Facts, *, for_search: bool) -> list[Mutant]:
        mutate = partial(
            mutants_of, facts=facts, with_shortcuts=for_search, leave_out=NO_HELP if for_search else ()
        )
        lay_out = str if for_search else present
        found = [
            list(write_mutants(self._statements)) if len(self._statements) <= _MAX_STATEMENTS_MUTATED else []
        ]
        for (place, implied), analysis in zip(self._implied, self._analyses, strict=True):
            shown = "SET" if writes.UPDATE(self._statements[place]) else "SELECT"
            found.append(
                [
                    replace(mutant, sql=sql, clause=shown if mutant.clause == "SELECT" else mutant.clause)
                    for mutant in analysis.read(mutate) or ()
                    if (sql := self._rebuilt(place, implied, lay_out(mutant.sql) or mutant.sql))
                ]
            )
        unique: dict[str, Mutant] = {}
        for mutant in (mutant for turn in zip_longest(*found) for mutant in turn if mutant):
            unique.setdefault(" ".join(tokens_of(mutant.sql)).lower(), mutant)
        return list(unique.values())[:MAX_MUTANTS]


def _variants(select: str, resolved: ResolvedQuery, *, is_reference: bool) -> list[str]:
    found = Ties(resolved, is_reference=False).variants()
    if (outline := Outline.of(select)).limit:
        width = len(resolved.outputs(resolved.tree))
        found += outline.tie_breaks(width)
    if is_reference:
        found += [*Ties(resolved, is_reference=True).variants(), *_rounded_otherwise(resolved)]
    return list(dict.fromkeys(found))


def _rounded_otherwise(resolved: ResolvedQuery) -> Iterator[str]:
    values = [call.expressions[0] for scope in resolved.scopes[:1] for call in computed_roundings(scope)]
    for sign in "+-" if values else "":
        yield text_with(resolved.tree, (replacing(value, f"({text(value)}) {sign} 1e-9") for value in values))
