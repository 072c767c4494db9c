"""What the hidden databases of one problem must look like: their tables, values and invariants."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import partial

from sqldojo.judging.forms.dates import Dates
from sqldojo.judging.forms.documents import Documents
from sqldojo.judging.forms.numbers import Numbers
from sqldojo.judging.hidden.analysis import Analysis
from sqldojo.judging.hidden.domain import Domain
from sqldojo.judging.hidden.draft import TablePlan
from sqldojo.judging.invariants.base import MIN_ROWS, Invariant
from sqldojo.judging.invariants.keys import Refers, Unique
from sqldojo.judging.invariants.mine import Miner
from sqldojo.judging.profile import names
from sqldojo.judging.profile.columns import GOOD_EVIDENCE, MAX_CODES, ColumnProfile, in_order
from sqldojo.judging.profile.keys import home, parents_first
from sqldojo.sql.demands import Repeat, maybe_null_in, nulls_in, orphans_in, repeats_in, reshaped_in, ties_in
from sqldojo.sql.schema import Table
from sqldojo.sql.scopes import Output, ResolvedQuery, base_columns
from sqldojo.sql.syntax import Node, text
from sqldojo.sql.uniqueness import Uniqueness

# Joined into one text, 1 and 11 read as 11 and 1 do.
_ALIKE_IDS = (1, 2, 11, 12, 111)


class Leeway(IntEnum):
    """How far mined rules give way. The next is tried only if the reference can otherwise reject nothing."""

    WEAK_RULES = 0
    """Those on little evidence, where they would leave a part of the reference nothing to do."""
    STRONG_RULES = 1
    """The others too, in the same places."""
    TESTED_RULES = 2
    """All weak ones, and any whose breach the reference looks for, as a check of the data's quality does."""
    ALL_RULES = 3
    """Never tried. An author's own database answers to no mined rule."""


class _Domains(dict[str, Domain]):
    """Most columns are never varied, so each domain is made when it is first asked for."""

    def __init__(self, plan: "Plan", table: str) -> None:
        self._plan, self._table = plan, table

    def __missing__(self, column: str) -> Domain:
        table, name = home(self._plan.keys, self._table, column)
        is_own = (table, name) == (self._table, column)
        self[column] = (
            self._plan.new_domain(table, name) if is_own else self._plan.tables[table].domains[name]
        )
        return self[column]


class Plan:
    def __init__(
        self,
        miner: Miner,
        tables: Collection[str],
        queries: Sequence[Analysis],
        relax: Collection[str],
        leeway: Leeway,
    ) -> None:
        """The first of the `queries` is the reference, and only it can set a rule aside."""
        self.profile = profile = miner.profile
        self.leeway = leeway
        self._relax = relax
        reference = queries[0]
        links = reference.conditions.links if reference.conditions else []
        tests = reference.conditions.tests if reference.conditions and leeway >= Leeway.TESTED_RULES else []
        self._tested = {(column.table_name, column.name) for test in tests for column in test.columns}
        orphans = {
            pair
            for pair in orphans_in(links)
            if pair[0] in tables and (leeway or profile.table(pair[0]).size < GOOD_EVIDENCE)
        }
        self.keys = miner.keys.among(
            [name for name in profile.declared if name in tables], links, relax, orphans
        )
        words = set[str]().union(*(query.words for query in queries))
        self.tables = {name: self._table(name, words) for name in parents_first(self.keys)}
        self.rules = [rule for rule in miner.invariants(self.keys) if self._holds(rule)]
        if any(size.count > GOOD_EVIDENCE for query in queries for size in query.sizes):
            self.rules = [rule for rule in self.rules if not self._is_of_few_dates(rule)]
        reference.read(partial(self._give_way, reference))
        for rule in self.rules:
            if isinstance(rule, Unique) and rule.among is None:
                self.tables[rule.table].unique_keys.append(rule.key)
        for query in queries:
            for column in query.read(reshaped_in) or ():
                if self.is_settable(column):
                    self._reshape(column, query)

    def is_relaxed(self, kind: str, table: str, subject: str) -> bool:
        is_set_aside = self.leeway is Leeway.ALL_RULES or (table, subject) in self._tested
        return is_set_aside or kind in self._relax or f"{kind}:{table}.{subject}" in self._relax

    def is_settable(self, column: Output) -> bool:
        return (
            column.table_name in self.tables and column.name in self.tables[column.table_name].profile.stored
        )

    def domain(self, column: Output) -> Domain:
        return self.tables[column.table_name].domains[column.name]

    def _reshape(self, column: Output, query: Analysis) -> None:
        domain = self.domain(column)
        domain.is_reshaped = True
        domain.feature(list(filter(domain.admits, domain.form.taken_apart(query.statement.sql))))
        if (
            isinstance(domain.form, Numbers)
            and self.profile.column(column.table_name, column.name).is_id
            and not domain.is_closed
        ):
            domain.real = [
                value for value in map(domain.form.write, _ALIKE_IDS) if domain.form.admits(value)
            ] or domain.real

    def _table(self, name: str, words: set[str]) -> TablePlan:
        known = self.profile.table(name)
        read = [column for column in known.stored if column.lower() in words or not column.isidentifier()]
        nullable = {
            column.name
            for column in known.stored.values()
            if column.has_nulls
            or (column.name in read and self.profile.has_nulls(name, column.name))
            or (_may_be_null(column) and self.is_relaxed("no_nulls", name, column.name))
        }
        return TablePlan(known, self.keys[name], _Domains(self, name), nullable, read)

    def new_domain(self, table: str, name: str) -> Domain:
        column = self.profile.column(table, name)
        form = column.form_of(is_strict=False) if self.is_relaxed("form", table, name) else column.form
        if column.declared_codes:
            return Domain(column.declared_codes, form, is_closed=True)
        is_closed = not self.is_relaxed("few_codes", table, name) and (
            column.has_few_codes or self._lists_codes(column)
        )
        values = column.values
        if (
            is_closed
            and isinstance(values[0], int)
            and isinstance(values[-1], int)
            and values[-1] - values[0] < MAX_CODES
        ):
            values = list(range(values[0], values[-1] + 1))
        elif isinstance(form, Numbers) and not is_closed and len(values) < MAX_CODES:
            # So few values would hide most differences behind ties.
            more = [
                form.other(values[number % len(values)], number * (1 if form.is_serial else 3))
                for number in range(1, MAX_CODES)
            ]
            values = in_order(values + list(filter(form.admits, more)))
        return Domain(values, form, is_closed=is_closed)

    def _lists_codes(self, column: ColumnProfile) -> bool:
        """Whether this is the text key of a small look-up table, which another column uses as its codes."""
        if len(column.values) > MAX_CODES or not all(
            isinstance(v, str) and not v.isdigit() for v in column.values
        ):
            return False
        return not any(character.isdigit() for character in column.values[0]) and any(
            self.profile.column(child, key.columns[0]).has_few_codes
            for child, keys in self.keys.items()
            for key in keys
            if (key.parent, key.parent_columns) == (column.table.name, (column.name,))
        )

    def _holds(self, rule: Invariant) -> bool:
        if rule.kind == "declared" or isinstance(rule, Refers):
            return True
        if self.leeway is Leeway.ALL_RULES or rule.kind in self._relax or rule.name in self._relax:
            return False
        own = {(term.column.table.name, term.column.name) for term in rule.terms}
        if self.leeway is Leeway.TESTED_RULES and (rule.is_weak or own <= self._tested):
            return False
        if isinstance(rule, Unique) and rule.among is None:
            is_read = not set(rule.key).isdisjoint(self.tables[rule.table].read)
            return not (is_read and self.profile.repeats(rule.table, rule.key))
        return True

    def _is_of_few_dates(self, rule: Invariant) -> bool:
        """A handful of dates cannot show that they would all differ in a long table."""
        column = rule.terms[0].column
        return rule.kind == "distinct" and column.filled < MIN_ROWS and isinstance(column.form, Dates)

    def yields(self, rule: Invariant) -> bool:
        return rule.kind != "declared" and (rule.is_weak or self.leeway > Leeway.WEAK_RULES)

    def _give_way(self, reference: Analysis, resolved: ResolvedQuery) -> None:
        """The reference is evidence too: what it groups by repeats, and what it tests may be NULL."""
        for column in nulls_in(resolved, reference.conditions) if reference.conditions else ():
            known = self.profile.column(column.table_name, column.name) if self.is_settable(column) else None
            if known and _may_be_null(known) and (known.filled < GOOD_EVIDENCE or self.leeway):
                self.tables[column.table_name].nullable.add(column.name)
        for node in filter(None, map(resolved.origin, maybe_null_in(resolved))):
            if not isinstance(node, Output):
                self._leave_out_keys(node, resolved)
        if any(isinstance(rule, Unique) and self.yields(rule) for rule in self.rules):
            tied = {(column.table_name, (column.name,)) for column in ties_in(resolved)}
            self.rules = [
                rule
                for rule in self.rules
                if not (isinstance(rule, Unique) and self.yields(rule) and (rule.table, rule.key) in tied)
            ]
            for repeat in repeats_in(resolved):
                self._allow(repeat, resolved)

    def _leave_out_keys(self, path: Node, resolved: ResolvedQuery) -> None:
        """So that what it reads from a document may be NULL."""
        for column in filter(self.is_settable, base_columns([path], resolved)):
            known, domain = self.profile.column(column.table_name, column.name), self.domain(column)
            if isinstance(domain.form, Documents) and (known.filled < GOOD_EVIDENCE or self.leeway):
                domain.feature(domain.form.without(text(path), as_null=known.column.is_record))

    def _allow(self, repeat: Repeat, resolved: ResolvedQuery) -> None:
        """Sets aside as few unique keys as let the rows repeat: a foreign key's first, a name's last."""
        unique = [rule for rule in self.rules if isinstance(rule, Unique) and rule.among is None]

        def is_fixed(without: Collection[Unique]) -> bool:
            def keys_of(table: Table) -> list[tuple[str, ...]]:
                return [rule.key for rule in unique if rule.table == table.name and rule not in without]

            proof = Uniqueness(resolved, keys_of)
            if repeat.after_grouping:
                return proof.fixes_result(repeat.scope, repeat.nodes, after_distinct=False)
            return proof.fixes_rows(repeat.scope, repeat.nodes)

        dropped = sorted(filter(self.yields, unique), key=self._reluctance, reverse=True)
        if is_fixed(()) and not is_fixed(dropped):
            for rule in dropped.copy():
                others = [other for other in dropped if other is not rule]
                dropped = dropped if is_fixed(others) else others
        else:
            dropped = []
        # So few rows cannot show that a town or a kind is unique, where the reference gathers rows by it.
        keys = {(column.table_name, (column.name,)) for column in base_columns(repeat.nodes, resolved)}
        dropped += [
            rule
            for rule in unique
            if (rule.table, rule.key) in keys
            and rule.kind == "distinct"
            and not repeat.after_grouping
            and self.profile.table(rule.table).size < MIN_ROWS
            and self._reluctance(rule) == 2
        ]
        self.rules = [rule for rule in self.rules if rule not in dropped]

    def _reluctance(self, rule: Unique) -> int:
        table = self.tables[rule.table]
        if any(set(rule.key) == set(key.columns) for key in table.foreign_keys):
            return 0
        if len(rule.key) > 1:
            return 1
        last = names.words(rule.key[0])[-1]
        is_name = (
            names.is_id(rule.key[0])
            or last.endswith(("name", "title"))
            or names.stem(last) == names.stem(rule.table.lower())
        )
        is_referred_to = any(
            (key.parent, key.parent_columns) == (rule.table, rule.key)
            for keys in self.keys.values()
            for key in keys
        )
        return 2 + is_name + 2 * is_referred_to


def _may_be_null(column: ColumnProfile) -> bool:
    return not column.column.not_null and column.name not in column.table.primary_key
