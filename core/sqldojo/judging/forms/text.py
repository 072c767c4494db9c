"""Text: what all of a column's values have in common, and so every value made up for it must have too."""

import re
from collections import Counter
from typing import Any

from sqldojo.judging.forms.base import Form, Scene
from sqldojo.sql.conditions import Test

_LAST_DIGITS = re.compile(r"\d{1,15}(?=\D*$)")
_FIRST_WORD = re.compile(r"[^\W\d_]+")
_MARK = re.compile(r"[^\w\s]")
UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_REGEX = re.compile(r"~|regexp|similar to", re.IGNORECASE)
_MAX_LENGTH = 2000


class Text(Form):
    def __init__(self, values: list[Any], *, max_length: int | None, is_strict: bool) -> None:
        """If not `is_strict`, the values say nothing about the others that the column may hold."""
        super().__init__(values)
        self._words = [value for value in values if isinstance(value, str) and value] or ["a"]
        self._max_length = max_length or _MAX_LENGTH
        texts = self._words[:: len(self._words) // 40 + 1] if is_strict else []
        self._marks = dict(Counter(_MARK.findall(texts[0]))) if texts else {}
        for text in self._words if self._marks else ():
            self._marks = {mark: count for mark, count in self._marks.items() if text.count(mark) == count}
        self._is_uuid = all(map(UUID.fullmatch, self._words))
        mask = _mask(texts[0]) if len(texts) > 1 else ""
        is_code = "0" in mask or (len(texts) > 2 and texts[0].isupper() and len(mask) <= 4)
        self._mask = mask if is_code and all(_mask(text) == mask for text in self._words) else None
        self._has_spaces = len(texts) < 12 or any(" " in text for text in self._words)
        self._case = next(
            (case for case in (str.upper, str.lower) if texts and all(case(t) == t for t in texts)), str
        )
        self.description = ", ".join(
            [f"laid out as {self._mask}"]
            if self._mask
            else [f"{n} of {mark!r}" for mark, n in self._marks.items()]
        )

    def admits(self, value: object) -> bool:
        if not isinstance(value, str) or len(value) > self._max_length or value != value.strip():
            return False
        if self._is_uuid:
            return bool(UUID.fullmatch(value))
        if self._mask:
            return _mask(value) == self._mask and self._case(value) == value
        has_marks = all(value.count(mark) == count for mark, count in self._marks.items())
        return (
            bool(value)
            and has_marks
            and (self._has_spaces or " " not in value)
            and self._case(value) == value
        )

    def near(self, constant: Any, role: str, test: Test) -> list[Any]:
        word = self._words[len(self._words) // 2]
        if role == "pattern":
            near = self._near_pattern(str(constant))
            # A function may look only at the start of the text.
            reach = max([0, *map(int, re.findall(r"\b\d{1,3}\b", test.sql))])
            near += [f"{word} " * (reach // len(word) + 1) + text for text in near[:1] if self._has_spaces]
            # In prose, a word also opens a sentence.
            is_prose = self._case is str or test.folds_case
            if near and is_prose and sum(text.count(" ") for text in self._words) >= 2 * len(self._words):
                near.append(f"{near[0].capitalize()} {word.rpartition(' ')[2]}")
            return near
        if not isinstance(constant, str):
            is_length = (
                isinstance(constant, int) and "length(" in test.sql.lower() and 0 < constant < _MAX_LENGTH
            )
            if is_length:
                padded = (word[0] * (constant + 1) + word)[-constant - 1 :]
                return [padded, padded[1:], padded[2:]]
            return [] if role == "indirect" else [str(constant), self.other(str(constant), 1)]
        if role == "indirect":
            # The function may take the start or the end of the text, or change its case.
            constant = self._as_in_data(constant)
            return [constant, *_spliced(constant, word)[2:]]
        return [constant, self._joined(constant, word), self._joined(word, constant), self.other(constant, 1)]

    def assorted(self, test: Test) -> list[Any]:
        """A regular expression may lack a choice or an anchor, or count characters wrongly."""
        if not _REGEX.search(test.sql):
            return []
        words = self._words[:: len(self._words) // 8 + 1]
        choices = [word for text in test.literals if "|" in text for word in _FIRST_WORD.findall(text)]
        return choices + [
            text
            for word in words
            for text in (
                self._joined(word, word),
                word + word,
                word + word[-1],
                word[0] + word,
                word[:-1],
                word[1:],
            )
        ]

    def _as_in_data(self, letters: str) -> str:
        """LIKE and lower() ignore case, so the query's spelling says nothing about the data's."""
        folded = letters.lower()
        for word in self._words:
            if (start := word.lower().find(folded)) >= 0:
                return word[start : start + len(letters)]
        return self._case(letters)

    def _near_pattern(self, pattern: str) -> list[str]:
        """Texts that have a LIKE or GLOB pattern's letters alone, at the start, at the end and inside."""
        letters = max(re.split("[%*_?]", pattern), key=len)
        pattern = pattern.replace(letters, self._as_in_data(letters), 1)
        words = [word for word in self._words if letters.lower() not in word.lower()] or ["a"]
        word = words[len(words) // 2][:30]
        single = re.sub(r"\[\^?(.)[^\]]*\]", r"\1", pattern).replace("\\_", "\0")
        single = re.sub("[_?]", "1" if word[0].isdigit() else self._case("a"), single).replace("\0", "_")
        core = re.sub("[%*]", "", single)
        filled = re.sub("[%*]+", lambda _: word, single)
        return [core, filled, word + core + word, *_spliced(core, word)] if core else []

    def _joined(self, first: str, second: str) -> str:
        found = _FIRST_WORD.search(second)
        more = found[0] if found else second
        return f"{first} {more}" if self._has_spaces else first + self._case(more.lower())

    def related(self, center: Any, scene: Scene) -> list[Any]:
        """Of other lengths and numbers of words, which share their start or their end."""
        text, word = str(center), scene.dice.pick(self._words)
        longer = self._joined(text, word)
        texts = [
            text,
            longer,
            self._joined(longer, text),
            word,
            f"{text.partition(' ')[0]} {word.rpartition(' ')[2]}",
        ]
        for mark in self._marks:
            texts.append(f"{text.partition(mark)[0]}{mark}{word.partition(mark)[2]}")
        return texts

    def other(self, model: Any, number: int) -> Any:
        text = str(model)
        if self._is_uuid:
            return f"{text[:-6]}{number % 16**6:06x}"
        if digits := _LAST_DIGITS.search(text):
            width = len(digits[0])
            bumped = int(digits[0]) + number
            return (
                text[: digits.start()]
                + str(bumped % 10**width if self._mask else bumped).zfill(width)
                + text[digits.end() :]
            )
        word = _FIRST_WORD.search(text)
        end = word.end() if word else len(text)
        letters = ""
        while number:
            number, digit = divmod(number, 26)
            letters = chr(ord("A" if text[:end].isupper() else "a") + digit) + letters
        return text[: max(0, end - len(letters))] + letters + text[end:]


def _spliced(part: str, word: str) -> list[str]:
    """The word with the part at either end: added, laid over it, and joined at a mark that they share."""
    texts = [part + word, word + part, part + word[len(part) :], word[: -len(part)] + part]
    for mark in _MARK.findall(part)[:1]:
        texts += [word.partition(mark)[0] + part, part + word.rpartition(mark)[2]]
    return texts


def _mask(text: str) -> str:
    return re.sub(r"[^\W\d_]", "a", re.sub(r"\d", "0", text))
