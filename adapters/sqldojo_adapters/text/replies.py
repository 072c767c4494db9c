"""Replies to actions, and back."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from sqldojo import Action, ActionSpace, InvalidRequest
from sqldojo_adapters.text.scanning import Part, Strength, find_answer, starts_as_sql

MAX_REPLY_CHARACTERS = 1_000_000

_QUERY_TAGS = ("sql", "query")
_FINAL_TAGS = ("solution", "answer")
_NAME_KEYS = ("action_type", "action", "name", "tool")
_ARGUMENT_KEYS = ("arguments", "parameters")


def text_fields(actions: ActionSpace) -> dict[str, str]:
    """The actions that need one piece of text and nothing else, each with the name of that field."""
    found = {}
    for tool in actions.tools:
        properties = tool.input_schema["properties"]
        needed = tool.input_schema["required"] or list(properties)
        if len(needed) == 1 and properties[needed[0]].get("type") == "string":
            found[tool.name] = needed[0]
    return found


def read_action(reply: str, actions: ActionSpace) -> Action:
    """The action that a model's reply means. Raises `InvalidRequest`, in words for the model, if none.

    A tag or JSON object can name any action. Other SQL goes to the first action that takes text, or from
    <solution> and <answer> to the last.
    """
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise InvalidRequest(f"It has {len(reply):,} characters; the limit is {MAX_REPLY_CHARACTERS:,}.")
    fields = text_fields(actions)
    named = {name.lower(): name for name in actions.types}
    if fields:
        aliases = dict.fromkeys(_QUERY_TAGS, next(iter(fields))) | dict.fromkeys(_FINAL_TAGS, [*fields][-1])
        named = aliases | named
    keys = {*actions.schema["properties"], *_QUERY_TAGS, "action", *_ARGUMENT_KEYS}
    part = find_answer(reply, named, keys)
    if part is None:
        if (word := reply.strip().lower()) in named and named[word] not in fields:
            return actions.parse({"action_type": named[word]})
        raise InvalidRequest("It holds no query or action outside its reasoning.")
    if isinstance(part.content, dict):
        return actions.parse(_from_object(part.content, actions, fields))
    name = named[part.tag] if part.tag else next(iter(fields), None)
    if name is None:
        raise InvalidRequest("It names no action.")
    return actions.parse(_arguments(part, fields.get(name), actions) | {"action_type": name})


def write_action(action: Action | Mapping[str, Any], actions: ActionSpace) -> str:
    """The reply that the instructions ask for, which `read_action` reads back as this action."""
    parsed = actions.parse(action)
    arguments = msgspec.to_builtins(parsed)
    name = arguments.pop("action_type")
    fields = text_fields(actions)
    if not arguments:
        return f"<{name}/>"
    if name in fields:
        text = arguments.get(fields[name], "")
        reply = f"```sql\n{text}\n```" if len(fields) == 1 else f"<{name}>\n{text}\n</{name}>"
        with suppress(InvalidRequest):
            if read_action(reply, actions) == parsed:
                return reply
    return json.dumps({"action_type": name} | arguments, ensure_ascii=False)


def _arguments(part: Part, field: str | None, actions: ActionSpace) -> dict[str, Any]:
    body = str(part.content)
    if part.tag and not starts_as_sql(body):
        # A tag may wrap a fenced block, another tag or a JSON object.
        inner = find_answer(body, _QUERY_TAGS, actions.schema["properties"])
        if inner and isinstance(inner.content, dict):
            return inner.content
        if inner and inner.strength >= Strength.BLOCK:
            body = str(inner.content)
    return {field: body} if field else {}


def _from_object(found: dict[str, Any], actions: ActionSpace, fields: dict[str, str]) -> dict[str, Any]:
    """Reads a flat action, a tool call or {"action": {...}}, and drops keys such as "reasoning"."""
    known = actions.schema["properties"]
    for key in ("action", *_ARGUMENT_KEYS):
        nested = found.get(key) if key not in known else None
        if isinstance(nested, str) and key != "action":
            with suppress(ValueError, RecursionError):
                nested = json.loads(nested)
        if isinstance(nested, dict):
            found = found | nested
    names = (found.get(key) for key in _NAME_KEYS if key == "action_type" or key not in known)
    name = next((name for name in names if isinstance(name, str)), actions.default)
    arguments = {key: value for key, value in found.items() if key in known}
    for alias in _QUERY_TAGS:
        if name in fields and alias in found and alias not in known:
            arguments.setdefault(fields[name], found[alias])
    return arguments | {"action_type": name}
