"""Episodes as chat: what a model is shown, and how its replies are read. It works for any rules."""

from sqldojo_adapters.text.chat import Chat, Exchange, fail_step, opening_messages, record_messages
from sqldojo_adapters.text.prompts import (
    Message,
    instructions,
    observation_message,
    observation_text,
    opening_text,
)
from sqldojo_adapters.text.replies import MAX_REPLY_CHARACTERS, read_action, text_fields, write_action
from sqldojo_adapters.text.schemas import SCHEMA_BUDGET, describe_schema

__all__ = [
    "MAX_REPLY_CHARACTERS",
    "SCHEMA_BUDGET",
    "Chat",
    "Exchange",
    "Message",
    "describe_schema",
    "fail_step",
    "instructions",
    "observation_message",
    "observation_text",
    "opening_messages",
    "opening_text",
    "read_action",
    "record_messages",
    "text_fields",
    "write_action",
]
