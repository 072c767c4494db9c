"""Finds the parts of a reply that may be its answer, in linear time whatever the reply holds."""

import json
import re
from collections.abc import Collection, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

_MAX_BROKEN_OBJECTS = 20
_MAX_NESTING = 2
_JSON = json.JSONDecoder(strict=False)

_MARK = re.compile(
    r"(?P<fence>`{3,}+|(?<!~)~{3,}+(?=[a-zA-Z]|\r?\n))|(?P<inline>`)|(?P<object>\{\s*+\")"
    r"|<(?P<closing>/?)(?P<tag>[\w.-]{1,80}+)\s*+(?P<empty>/?)>"
    # A mark inside a string literal is data.
    r"|(?P<literal>(?<![\w'])'(?:[^'\n]|''){0,200}+'(?!\w))"
)
_LANGUAGE = re.compile(r"[ \t]*+(?:(\w*sql\w*+|json)\b|(?!select|with|values)([\w+#-]*+)[ \t]*+\r?\n)", re.I)
_OBJECT_START = re.compile(r"\s*+\{")
_REASONING_TAGS = ("think", "thinking", "reasoning")

_COMMENT = r"--[^\n]*+|/\*.*?(?:\*/|\Z)"
_QUOTED = r"""'[^']*+'?|"[^"]*+"?|`(?!`)[^`]*+`?|\[[^\]]*+\]?"""
_OPENING = (
    r"(?:select\b|values\s*+\(|pragma\s"
    r"""|with\s++(?:recursive\s++)?[\w"`\[\]]++\s*+(?:\([^()]*+\)\s*+)?as\s*+(?:\(|(?:not\s++)?materialized))"""
)
_WRITE = r"(?:DROP|DELETE|INSERT|UPDATE|CREATE|ALTER|ATTACH)\b"
_STARTS_AS_SQL = re.compile(rf"(?:\s|{_COMMENT})*+{_OPENING}", re.I | re.S)
_ENGLISH = r"(?i:select\s(?:the|those|each|only)\s)|Select\s[^\n]{0,300}+(?<=[.:])"
_BARE_START = re.compile(
    rf"(?:^|(?<=[:.>]))[ \t]*+(?!{_ENGLISH})(?P<line>(?i:{_OPENING}))|(?<![\w`])(?P<shouted>SELECT\s)", re.M
)
_PROSE = (
    r"(?:This|That|The|These|Here|It|I|We|You|Note|Explanation|However|Hope|Let|So|Now|Wait|But|Actually|Please)"
    r"(?:[:,'][ \n]|'[a-z]| [a-z]{2})|\*\*|#"
    # After an empty line: a sentence, or a list.
    r"|\r?\n[A-Z][a-z]*+,? [a-z](?:(?!--|/\*)[^\n])*+(?:(?<=[.:!])|(?<=[.:!]\s))(?![^\n])"
    r"|\r?\n(?:\d++\. |- [A-Z`*])"
)
# A write after the semicolon stays in, so that the sandbox refuses the whole.
_BARE_STATEMENT = re.compile(
    rf"""(?:[^;'"`\[/\n-]++|{_QUOTED}|{_COMMENT}|[/-]|\n(?!{_PROSE})|;(?=\s*+{_WRITE}))*+;?""", re.S
)


class Strength(IntEnum):
    """How clearly a part is marked as the answer."""

    SENTENCE = 0
    MENTION = 1
    LINE = 2
    BLOCK = 3
    NAMED = 4


class Part(NamedTuple):
    strength: Strength
    content: str | dict[str, Any]
    tag: str | None = None


def find_answer(reply: str, tags: Collection[str], keys: Collection[str], depth: int = 0) -> Part | None:
    """The last of the most clearly marked parts outside the reasoning.

    Only the lower-case `tags` count, and only JSON objects that have one of `keys`.
    """
    parts = _Scanner(reply, tags, keys, depth).scan()
    return max(reversed(parts), key=lambda part: part.strength, default=None)


def starts_as_sql(text: str) -> bool:
    return _STARTS_AS_SQL.match(text) is not None


class _Scanner:
    """Each `_read_` method consumes what follows a mark, and returns where to go on."""

    def __init__(self, text: str, tags: Collection[str], keys: Collection[str], depth: int) -> None:
        self._text = text
        self._tags = tags
        self._keys = keys
        self._depth = depth
        self._parts: list[Part] = []
        self._prose_start = 0
        self._open_tag: re.Match[str] | None = None
        self._broken_objects = 0

    def scan(self) -> list[Part]:
        position = 0
        while mark := _MARK.search(self._text, position):
            if mark["literal"]:
                position = mark.end()
            elif mark["fence"]:
                position = self._read_fence(mark)
            elif mark["inline"]:
                position = self._read_inline(mark)
            elif mark["object"]:
                position = self._read_object(mark)
            else:
                position = self._read_tag(mark)
        self._end_prose(len(self._text), len(self._text))
        if self._open_tag:
            # A stop sequence removes the closing tag.
            body = self._text[self._open_tag.end() :].strip()
            if not body or body.startswith(("```", "{")) or starts_as_sql(body):
                strength = Strength.NAMED if body else Strength.MENTION
                self._parts.append(Part(strength, body, self._open_tag["tag"].lower()))
        return self._parts

    def _read_fence(self, mark: re.Match[str]) -> int:
        label = _LANGUAGE.match(self._text, mark.end())
        start = label.end() if label else mark.end()
        # A JSON string may hold a fence of its own.
        inside = _OBJECT_START.match(self._text, start)
        found = self._decode(inside.end() - 1) if inside else None
        end = self._text.find(mark["fence"][:3], found[1] if found else start)
        # A block that never closes may have been cut off, so a whole one comes first.
        strength, end = (Strength.LINE, len(self._text)) if end < 0 else (Strength.BLOCK, end)
        body = self._text[start:end].strip()
        language = (label[1] or label[2]).lower() if label else ""
        if starts_as_sql(body):
            self._parts.append(Part(strength, body))
        elif self._depth < _MAX_NESTING and body.startswith(("{", "<")):
            self._parts += _Scanner(body, self._tags, self._keys, self._depth + 1).scan()
        elif "sql" in language and body:
            self._parts.append(Part(Strength.LINE, body))
        after = min(end + len(mark["fence"]), len(self._text))
        return self._end_prose(mark.start(), after)

    def _read_inline(self, mark: re.Match[str]) -> int:
        end = self._text.find("`", mark.end())
        body = self._text[mark.end() : end].strip()
        # A lone keyword is prose about SQL.
        if end < 0 or " " not in body or not starts_as_sql(body) or self._text.startswith("``", end):
            return mark.end()
        self._parts.append(Part(Strength.MENTION, body))
        return end + 1

    def _read_object(self, mark: re.Match[str]) -> int:
        found, end = self._decode(mark.start()) or ({}, mark.end())
        values = [value for key, value in found.items() if key in self._keys]
        if not values:
            return end
        # A sample row may have a column called "action" or "query".
        named = any(
            not isinstance(value, str)
            or value.lower() in self._tags
            or value[:1] == "{"
            or starts_as_sql(value)
            for value in values
        )
        self._parts.append(Part(Strength.NAMED if named else Strength.MENTION, found))
        return self._end_prose(mark.start(), end)

    def _decode(self, start: int) -> tuple[dict[str, Any], int] | None:
        # Each failure may have read all of the text, so only a few are allowed.
        if self._broken_objects < _MAX_BROKEN_OBJECTS:
            try:
                return _JSON.raw_decode(self._text, start)
            except (ValueError, RecursionError):
                self._broken_objects += 1
        return None

    def _read_tag(self, mark: re.Match[str]) -> int:
        tag = mark["tag"].lower()
        if tag in _REASONING_TAGS and not mark["empty"]:
            return self._read_reasoning(mark)
        if tag not in self._tags:
            return mark.end()
        opened = self._open_tag
        if mark["empty"]:
            self._parts.append(Part(Strength.BLOCK, "", tag))
        elif not mark["closing"]:
            # <solution><sql>...</sql></solution> is a solution.
            if not opened or self._text[opened.end() : mark.start()].strip():
                self._open_tag = mark
        elif opened and opened["tag"].lower() == tag:
            self._parts.append(Part(Strength.NAMED, self._text[opened.end() : mark.start()].strip(), tag))
            self._open_tag = None
        return self._end_prose(mark.start(), mark.end())

    def _read_reasoning(self, mark: re.Match[str]) -> int:
        if mark["closing"]:
            # Some chat templates open the reasoning in the prompt.
            self._parts.clear()
            self._open_tag = None
            self._prose_start = mark.end()
            return mark.end()
        closing = f"</{mark['tag']}>"
        end = self._text.find(closing, mark.end())
        return self._end_prose(mark.start(), len(self._text) if end < 0 else end + len(closing))

    def _end_prose(self, end: int, resume: int) -> int:
        self._parts += _bare_queries(self._text[self._prose_start : end])
        self._prose_start = resume
        return resume


def _bare_queries(prose: str) -> Iterator[Part]:
    position = 0
    while start := _BARE_START.search(prose, position):
        statement = _BARE_STATEMENT.match(prose, start.start("line" if start["line"] else "shouted"))
        assert statement is not None
        position, sql = statement.end(), statement[0].strip()
        if sql.endswith(".") and not sql[-2].isdigit():
            yield Part(Strength.SENTENCE, sql[:-1])
        else:
            yield Part(Strength.LINE if start["line"] else Strength.MENTION, sql)
