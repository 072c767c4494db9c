"""JSON documents and arrays. Each path inside is varied as if it were a column."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from sqldojo.judging.dice import Dice
from sqldojo.judging.forms.base import Form, Scene
from sqldojo.judging.forms.numbers import Numbers, as_number, one_digit_more
from sqldojo.sql.conditions import Test

Path = tuple[str, ...]
"""Keys, with "" for any item of an array."""

_WORD = re.compile(r"[\w .@-]+")
_COUNTS_ITEMS = re.compile(r"(?:len|length|cardinality)\(", re.IGNORECASE)
_MAX_DEPTH = 8
_MAX_ITEMS = 20
_MIXES = 60


def parse_document(value: object) -> Any:
    """None if it is no JSON object or array."""
    if isinstance(value, str) and value[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return None
    return None


class Documents(Form):
    description = "JSON with the same keys and types"

    def __init__(self, values: list[Any], form_of: Callable[[str, list[Any]], Form]) -> None:
        """`form_of` gives the form of the values under a key."""
        super().__init__(values)
        self._documents = [document for value in values if (document := parse_document(value)) is not None]
        self._found: defaultdict[Path, list[Any]] = defaultdict(list)
        for document in self._documents:
            self._collect(document, ())
        self._forms = {
            path: form_of(next(filter(None, reversed(path)), ""), leaves)
            for path, found in self._found.items()
            if (leaves := [leaf for leaf in found if type(leaf) in (int, float, str)])
        }
        is_spaced = any(
            '": ' in value or ", " in re.sub(r'"[^"]*"', "", value) for value in map(str, values[:5])
        )
        self._separators = (", ", ": ") if is_spaced else (",", ":")

    def _collect(self, node: Any, path: Path) -> None:
        self._found[path].append(node)
        if isinstance(node, dict | list) and len(path) < _MAX_DEPTH:
            for key, child in (
                node.items() if isinstance(node, dict) else [("", item) for item in node[:_MAX_ITEMS]]
            ):
                self._collect(child, (*path, key))

    def admits(self, value: object) -> bool:
        return parse_document(value) is not None

    def assorted(self, test: Test) -> list[Any]:
        """Documents with the test's constants and their neighbours, under the keys that it names if any."""
        named = [path for path in self._forms if any(key and key in test.sql for key in path[-2:])]
        featured: dict[Path, list[Any]] = {}
        numbers = [number for number in map(as_number, test.literals) if number is not None]
        for path in named or self._forms:
            form = self._forms[path]
            inner = [("indirect", number) for number in numbers if isinstance(form, Numbers)]
            for role, constant in [*test.constants, *inner]:
                constant = constant.strip("%") if isinstance(constant, str) else constant
                for item in _items(constant):
                    near = form.near(item, "bound" if role == "indirect" else "equal", test)
                    featured.setdefault(path, []).extend(filter(form.admits, near[:1] + near))
        dice = Dice(len(test.sql))
        # Each gets a document of its own, since the mixes would leave some out.
        parts = [(path, value) for path, values in featured.items() for value in dict.fromkeys(values)]
        parts += self._arrays(numbers) if _COUNTS_ITEMS.search(test.sql) else []
        made = [_with(dice.pick(self._documents), *part) for part in dice.shuffled(parts)[:_MIXES]]
        return [*map(self._text, made), *(self._mixed(dice, featured) for _ in range(_MIXES))]

    def _arrays(self, lengths: list[float]) -> Iterator[tuple[Path, list[Any]]]:
        """Of those lengths and of one more, each with its path."""
        for path, items in self._found.items():
            if path[-1:] == ("",):
                form = self._forms.get(path)
                pool = [
                    form.other(form.values[0], n) if form else items[n % len(items)]
                    for n in range(_MAX_ITEMS)
                ]
                yield from ((path[:-1], pool[: int(n) + more]) for n in lengths for more in (0, 1))

    def taken_apart(self, sql: str) -> list[Any]:
        """A number that is taken out as text sorts wrongly beside a longer one."""
        longer = [
            (path, form.write(one_digit_more(form.read(form.values[-1]) or 0)))
            for path, form in self._forms.items()
            if isinstance(form, Numbers) and path[-1] and path[-1] in sql
        ]
        return [
            self._text(other)
            for path, number in longer
            for document in self._documents[:_MAX_ITEMS]
            if self._forms[path].admits(number) and (other := _with(document, path, number)) != document
        ]

    def related(self, center: Any, scene: Scene) -> list[Any]:
        dice = scene.dice
        featured = {
            path: [v for _ in range(2) for v in form.related(dice.pick(form.values), scene) if form.admits(v)]
            for path, form in list(self._forms.items())[:_MAX_ITEMS]
        }
        return [center, *(self._mixed(dice, featured) for _ in range(7))]

    def other(self, model: Any, number: int) -> Any:
        return self._mixed(Dice(number), {})

    def without(self, sql: str, *, as_null: bool) -> list[str]:
        """Real documents, less the innermost keys that the SQL names."""
        words = set(re.findall(r"\w+", sql))

        def less(node: Any) -> Any:
            if not isinstance(node, dict):
                return node
            kept = {key: less(child) for key, child in node.items()}
            named = [key for key in kept if key in words and kept[key] == node[key]]
            if as_null:
                return kept | dict.fromkeys(named)
            return {key: child for key, child in kept.items() if key not in named}

        return [self._text(other) for each in self._documents[:_MAX_ITEMS] if (other := less(each)) != each]

    def _mixed(self, dice: Dice, featured: dict[Path, list[Any]]) -> str:
        return self._text(self._varied(dice.pick(self._documents), (), dice, featured))

    def _text(self, document: Any) -> str:
        return json.dumps(document, separators=self._separators, ensure_ascii=False)

    def _varied(self, node: Any, path: Path, dice: Dice, featured: dict[Path, list[Any]]) -> Any:
        if len(path) >= _MAX_DEPTH:
            return node
        if isinstance(node, dict):
            return {key: self._varied(child, (*path, key), dice, featured) for key, child in node.items()}
        if isinstance(node, list):
            inner = (*path, "")
            count = dice.pick((0, 1, 2, 3, 5, min(len(node), _MAX_ITEMS))) if inner in self._found else 0
            items = [self._varied(dice.pick(self._found[inner]), inner, dice, featured) for _ in range(count)]
            is_set = all(isinstance(item, str) for item in items)
            return list(dict.fromkeys(items)) if is_set else items
        if featured.get(path) and type(node) in (int, float, str) and dice.chance(0.5):
            return dice.pick(featured[path])
        other = dice.pick(self._found[path]) if path in self._found else node
        return other if type(other) is type(node) and dice.chance(0.5) else node


def _with(node: Any, path: Path, value: Any) -> Any:
    """Unless it lacks that path. In an array, the last item is changed, and repeats no other."""
    if not path:
        return value
    if isinstance(node, dict) and path[0] in node:
        return node | {path[0]: _with(node[path[0]], path[1:], value)}
    if isinstance(node, list) and node and not path[0]:
        last = _with(node[-1], path[1:], value)
        return [*(item for item in node[:-1] if item != last), last]
    return node


def _items(constant: object) -> list[Any]:
    """The values in a constant, which may itself be a document."""
    document = parse_document(constant)
    if document is not None:
        parts = document.values() if isinstance(document, dict) else document
        return [
            item
            for part in parts
            for item in _items(json.dumps(part) if isinstance(part, dict | list) else part)
        ]
    return [constant] if not isinstance(constant, str) or _WORD.fullmatch(constant) else []
