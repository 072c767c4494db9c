"""Finds values that pass, fail and border on each of a query's conditions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from sqldojo.judging.dice import Dice
from sqldojo.judging.forms.base import Scale
from sqldojo.judging.hidden.boundaries import boundaries
from sqldojo.judging.hidden.domain import Domain, identity
from sqldojo.judging.hidden.plan import Plan
from sqldojo.judging.invariants.order import Ordered
from sqldojo.judging.profile.columns import GOOD_EVIDENCE
from sqldojo.sql.conditions import Condition, Conditions, Junction, Link, Test, placeholder
from sqldojo.sql.dialect import current_dialect
from sqldojo.sql.scopes import Output
from sqldojo.sql.values import Row

Evaluate = Callable[[str], list[Row]]
"""Runs a query that reads no table. One that fails gives no rows."""
Outcome = tuple[Row, object, object]
"""Values for a test's columns, whether they pass, and whether they are on its boundary."""

# For a test on one, two and three columns: how many values of each are combined.
_VALUES_TRIED = (400, 36, 11)
_MAX_REAL_VALUES = 30
_MAX_TESTS = 100
_MAX_TRIED_ALONE = 150
_MAX_CONSTANTS = 40


@dataclass
class Options:
    """Values for a test's columns. The `near` ones are on or beside its boundary."""

    all: list[Row] = field(default_factory=list)
    near: list[Row] = field(default_factory=list)


@dataclass(eq=False)
class Filter:
    columns: list[Output]
    passing: Options
    failing: Options
    optional: bool
    is_of_group: bool
    is_new: bool
    """It is a candidate's, and the reference has none like it."""


@dataclass(eq=False)
class Choice:
    needs_all: bool
    parts: list["Requirement"]

    @cached_property
    def firm_parts(self) -> list["Requirement"]:
        """Those whose failure keeps a row out. One that misses its join is given another parent."""
        return [
            part
            for part in self.parts
            if not (isinstance(part, Link) or (isinstance(part, Filter) and part.optional))
        ]

    @cached_property
    def new_parts(self) -> list["Requirement"]:
        return [
            part
            for part in self.parts
            if (part.new_parts if isinstance(part, Choice) else isinstance(part, Filter) and part.is_new)
        ]


Requirement = Filter | Link | Choice


class PredicateValues:
    """Gives the plan's domains a query's constants, and sorts their values by each of its conditions."""

    def __init__(
        self, conditions: Conditions, plan: Plan, evaluate: Evaluate, reference: Conditions | None = None
    ) -> None:
        """With a `reference`, they are a candidate's, which adds no value that the data rules out."""
        self.shared_values: dict[Output, list[Any]] = {}
        """For linked columns of unlike domains, the values that both have."""
        self.plan = plan
        self._run = evaluate
        self._known = None if reference is None else set(map(_signature, reference.tests))
        self._reference_tests = reference.tests if reference else []
        self._outsiders: dict[Domain, list[Any]] = {}
        """Values that the column does not admit, unless nothing else passes the reference's test."""
        self._tests = [test for test in conditions.tests if all(map(plan.is_settable, test.columns))][
            :_MAX_TESTS
        ]
        for test in self._tests:
            if self._known is None or self._is_new(test):
                self._take_constants(test)
        self.requirement = Choice(True, self._requirements(conditions.all, merge=True))

    def _is_new(self, test: Test) -> bool:
        return self._known is not None and _signature(test) not in self._known

    def _take_constants(self, test: Test) -> None:
        for role, sql in test.computed[:_MAX_CONSTANTS]:
            test.constants += [(role, value) for (value,) in self._run(f"SELECT {sql}") if value is not None]
        test.computed.clear()
        domains = [self.plan.domain(column) for column in test.columns]
        for place, domain in enumerate(domains):
            for role, constant in test.constants[:_MAX_CONSTANTS]:
                if len(domains) == 1:
                    self._take(domain, constant, role, test)
                elif isinstance(constant, str):
                    # Joined columns, such as a first and a last name, each hold one of its words.
                    words = constant.split()
                    self._take(
                        domain,
                        *((words[place], "equal") if len(words) == len(domains) else (constant, role)),
                        test,
                    )
            if test.is_indirect or any(role == "pattern" for role, _ in test.constants):
                self._offer(domain, domain.form.assorted(test))
            if self._known is None and domain.is_closed and set(map(str, domain.real)) in ({"0"}, {"1"}):
                # A flag that the reference tests may be set either way, even if no real row has it so.
                domain.feature([type(domain.real[0])(1 - int(domain.real[0]))])
        if len(domains) > 1:
            self._share(domains)
        for sql in (test.turns or [test.sql]) if test.is_indirect else ():
            self._take_boundaries(Test(test.columns, sql), domains)

    def _take(self, domain: Domain, constant: Any, role: str, test: Test) -> None:
        near = domain.form.near(constant, role, test)
        if self._known is None and role == "equal" and not test.is_indirect:
            # The reference's word is taken for it that the column can hold this.
            same = [value for value in domain.real + near if str(value) == str(constant) or value == constant]
            domain.feature(same[:1] * 2)
            self._outsiders.setdefault(domain, []).append(constant)
        # A reference that folds case says that the data has both.
        self._offer(domain, near, any_case=self._known is None and test.folds_case)

    def _offer(self, domain: Domain, values: Iterable[Any], *, any_case: bool = False) -> None:
        spellings = {identity(value): value for value in domain.real + domain.featured}
        for value in values:
            # Another letter case of a known value is no new value.
            if spellings.setdefault(identity(value), value) == value:
                if domain.admits(value) or (
                    any_case and isinstance(value, str) and domain.admits(value.lower())
                ):
                    domain.feature([value])
                elif self._known is None:
                    self._outsiders.setdefault(domain, []).append(value)

    def _share(self, domains: list[Domain]) -> None:
        """Columns that are compared with one another get some values in common."""
        scales = [(domain, domain.form) for domain in domains if isinstance(domain.form, Scale)]
        middles = [(scale, scale.read(domain.real[len(domain.real) // 2]) or 0) for domain, scale in scales]
        coarsest = max((scale.step for _, scale in scales), default=1)
        for domain, scale in scales:
            points = [point // coarsest * coarsest for other, point in middles if type(other) is type(scale)]
            self._offer(
                domain, [scale.write(point + steps * scale.step) for point in points for steps in (0, 1, -1)]
            )

    def _take_boundaries(self, test: Test, domains: list[Domain]) -> None:
        """Of each column in turn, while the others are held at their lowest and at their middle value."""
        for anchors in dict.fromkeys(
            zip(*((d.real[0], d.real[len(d.real) // 2]) for d in domains), strict=True)
        ):
            for place, domain in enumerate(domains):

                def passes(values: list[Any], place: int = place, anchors: Row = anchors) -> list[object]:
                    options = [values if other == place else [anchor] for other, anchor in enumerate(anchors)]
                    outcomes = {row[place]: outcome for row, outcome, _ in self._evaluate(test, options)}
                    return list(map(outcomes.get, values))

                if (
                    isinstance(domain.form, Scale)
                    and not domain.is_closed
                    and (found := boundaries(domain.form, passes))
                ):
                    domain.featured[:0] = filter(domain.admits, found)
                    self._outsiders.setdefault(domain, []).extend(found * (self._known is None))
                    for other, anchor in zip(domains, anchors, strict=True):
                        other.featured[:0] = [anchor] if other is not domain else []
            if len(domains) == 1:
                break

    def _requirements(self, conditions: list[Condition], *, merge: bool) -> list[Requirement]:
        """With `merge`, tests on the same columns become one, so that both ends of a range are met."""
        requirements: list[Requirement] = []
        together: dict[object, list[Test]] = {}
        for condition in conditions:
            if isinstance(condition, Junction):
                if tests := self._list_of_codes(condition):
                    requirements.append(self._filter(tests, " OR "))
                elif parts := self._requirements(condition.parts, merge=condition.needs_all):
                    requirements.append(Choice(condition.needs_all, parts))
            elif isinstance(condition, Link):
                requirements += [condition] if self._can_meet(condition) else []
            elif condition in self._tests:
                key = tuple(condition.columns) if merge and not condition.optional else condition
                together.setdefault(key, []).append(condition)
        return requirements + [self._filter(tests) for tests in together.values()]

    def _list_of_codes(self, junction: Junction) -> list[Test]:
        """The parts of an OR that only picks among one column's codes, as IN does."""
        tests = [test for test in self._tests if test in junction.parts and not test.edges]
        if junction.needs_all or len(tests) < len(junction.parts):
            return []
        (column, *others) = {column for test in tests for column in test.columns}
        return tests if not others and self.plan.domain(column).is_closed else []

    def _can_meet(self, link: Link) -> bool:
        if not (self.plan.is_settable(link.left) and self.plan.is_settable(link.right)):
            return False
        left, right = self.plan.domain(link.left), self.plan.domain(link.right)
        if left is right:
            return True
        theirs = set(map(str, right.real + right.featured))
        if shared := [value for value in left.real + left.featured if str(value) in theirs]:
            self.shared_values[link.left] = self.shared_values[link.right] = shared
        return bool(shared) or (link.is_join and type(left.form) is type(right.form))

    def _filter(self, tests: list[Test], connector: str = " AND ") -> Filter:
        columns = tests[0].columns
        whole = Test(
            columns, connector.join(test.sql for test in tests), [e for test in tests for e in test.edges]
        )
        domains = [self.plan.domain(column) for column in columns]
        outcomes = self._evaluate(whole, [self._values(column) for column in columns])
        filters_nothing = not tests[0].optional and all(passes != 0 for _, passes, _ in outcomes)
        needs_more = not any(passes for _, passes, _ in outcomes) or (
            filters_nothing and any(map(self._has_unproven_codes, columns))
        )
        if needs_more and any(map(self._outsiders.get, domains)):
            wider = [
                self._outsiders.get(domain, []) + self._values(column)
                for column, domain in zip(columns, domains, strict=True)
            ]
            outcomes = self._evaluate(whole, wider)
            for place, domain in enumerate(domains):
                domain.feature(
                    [
                        values[place]
                        for values, *_ in outcomes
                        if values[place] in self._outsiders.get(domain, ())
                    ][:20]
                )
                # No code is in the range asked for, or all are, so these few values were a measure after all.
                domain.is_closed = domain.is_closed and not (whole.edges and isinstance(domain.form, Scale))
            outcomes = [
                outcome for outcome in outcomes if outcome[1] or all(map(_may_hold, domains, outcome[0]))
            ]
        featured = set(domains[0].featured) if len(columns) == 1 else set()
        found = Filter(
            columns,
            Options(),
            Options(),
            tests[0].optional,
            tests[0].is_of_group,
            any(map(self._is_new, tests)),
        )
        outcomes = self._in_order(columns, outcomes)
        # A row that passes with such a value leaves room for a later one on the boundary.
        on_edge = {
            value for values, _, is_on_edge in outcomes if is_on_edge and columns[1:] for value in values
        }
        for values, passes, is_on_edge in outcomes:
            side = found.passing if passes else found.failing
            side.all.append(values)
            side.near += [values] * (
                2 * bool(is_on_edge)
                + (values[0] in featured or (None in values and not on_edge) or on_edge.issuperset(values))
            )
        for passes, few in self._set_apart(columns, outcomes) if found.is_new else ():
            side = found.passing if passes else found.failing
            side.near += few * (1 + len(side.near) // len(few))
        return found

    def _set_apart(self, columns: list[Output], outcomes: list[Outcome]) -> Iterator[tuple[bool, list[Row]]]:
        """The few values that a candidate's test parts from others that the reference treats alike."""
        places = _signature(Test(columns))[1:]
        options = [list(dict.fromkeys(row[n] for row, _, _ in outcomes)) for n in range(len(columns))]
        known = [
            {row: passes for row, passes, _ in self._evaluate(Test(columns, test.sql), options)}
            for test in self._reference_tests[:_MAX_TESTS]
            if _signature(test)[1:] == places
        ]
        sides: dict[Row, tuple[list[Row], list[Row]]] = {}
        for row, passes, _ in outcomes if known or not columns[1:] else ():
            sides.setdefault(tuple(other.get(row) for other in known), ([], []))[bool(passes)].append(row)
        for failing, passing in sides.values():
            if failing and passing:
                yield (True, passing) if len(passing) < len(failing) else (False, failing)

    def _has_unproven_codes(self, column: Output) -> bool:
        known = self.plan.profile.column(column.table_name, column.name)
        is_given = known.declared_codes or known.is_flag
        return self.plan.domain(column).is_closed and not is_given and known.filled < GOOD_EVIDENCE

    def _values(self, column: Output) -> list[Any]:
        domain, table = self.plan.domain(column), self.plan.tables[column.table_name]
        real = domain.real[:: len(domain.real) // _MAX_REAL_VALUES + 1]
        return [None] * (column.name in table.nullable) + list(dict.fromkeys(domain.featured + real))

    def _in_order(self, columns: list[Output], outcomes: list[Outcome]) -> list[Outcome]:
        """Less those that break a mined order, unless the reference's test would then have one outcome."""
        places = {(column.table_name, column.name): place for place, column in enumerate(columns)}
        for rule in [rule for rule in self.plan.rules if isinstance(rule, Ordered)] if columns[1:] else ():
            first, second = (places.get((term.column.table.name, term.column.name)) for term in rule.terms)
            if first is not None and second is not None:
                kept = [outcome for outcome in outcomes if rule.holds(outcome[0][first], outcome[0][second])]
                found = {passes for _, passes, _ in kept}
                is_idle = 1 not in found or (0 not in found and any(passes == 0 for _, passes, _ in outcomes))
                if self._known is None and self.plan.yields(rule) and is_idle:
                    self.plan.rules.remove(rule)
                else:
                    outcomes = kept
        return outcomes

    def _evaluate(self, test: Test, options: list[list[Any]]) -> list[Outcome]:
        """For each combination of values."""
        dialect, most = (
            current_dialect.get(),
            _VALUES_TRIED[max(1, sum(len(values) > 1 for values in options)) - 1],
        )
        options = [values if len(values) <= most else _thinned(values, most) for values in options]
        lists, items = [], []
        for place, (output, values) in enumerate(zip(test.columns, options, strict=True)):
            column = self.plan.profile.column(output.table_name, output.name).column
            rows = ",".join(
                [f"({number},{dialect.literal(value, column)})" for number, value in enumerate(values)]
            )
            lists.append(f"sqldojo_{place}(n, v) AS (VALUES {rows})")
            operand = f"{dialect.operand('v', column, values)} AS {placeholder(place)}"
            items.append(f"(SELECT n AS n{place}, {operand} FROM sqldojo_{place}) AS t{place}")
        numbers = ", ".join(f"n{place}" for place in range(len(options)))
        edge = " OR ".join(test.edges) or "0"
        sql = (
            f"WITH {', '.join(lists)} SELECT NOT NOT ({test.sql}), {edge}, {numbers} FROM {', '.join(items)}"
        )
        found = self._run(sql)
        if not found and self._run(f"SELECT count(*) FROM ({sql} WHERE false) AS t"):
            # It fails for some values, as a division does for zero, and spoils the rest unless each is alone.
            places = list(product(*(range(len(values)) for values in options)))
            for row in Dice(len(places)).shuffled(places)[:_MAX_TRIED_ALONE]:
                found += self._run(f"{sql} WHERE ({numbers}) = ({', '.join(map(str, row))})")
        found.sort(key=lambda row: row[2:])
        return [(tuple(map(list.__getitem__, options, row[2:])), row[0], row[1]) for row in found]


def _may_hold(domain: Domain, value: object) -> bool:
    return value is None or value in domain.real or domain.admits(value)


def _signature(test: Test) -> tuple[object, ...]:
    return test.sql.lower(), *((column.table_name, column.name) for column in test.columns)


def _thinned(values: Sequence[Any], most: int) -> list[Any]:
    """The first ones, which are the featured ones, and a spread of the rest."""
    return [*values[: most // 2], *values[most // 2 :][:: 2 * len(values) // most + 1]]
