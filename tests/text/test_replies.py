import json
from itertools import cycle

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqldojo import ActionSpace, InvalidRequest
from sqldojo_adapters.text import MAX_REPLY_CHARACTERS, read_action, write_action
from sqldojo_packs.sql_arena.rules import ArenaRules
from sqldojo_packs.sql_explore.rules import ExploreRules
from sqldojo_packs.sql_tutor.rules import TutorRules
from text.guessing import GuessingRules

ARENA, EXPLORE, TUTOR, GUESSING = (
    ActionSpace(rules()) for rules in (ArenaRules, ExploreRules, TutorRules, GuessingRules)
)
QUERIES = [
    "SELECT name FROM t WHERE a < 3 AND b > 1",
    "select a\nfrom t\n\nwhere b = 'x; y'",
    'WITH c(n) AS (\n  SELECT 1\n)\nSELECT "n", `n` FROM c',
    "SELECT `first name`, `select count` FROM t -- it's fine\nORDER BY 1",
    "Select a\n\nFrom t -- all of it.\nWhere b = 'x.'\n\n- 1",
    "SELECT 1\nUNION\nSELECT 2",
    "Select name\nFrom t\nWhere a In (\nSelect b From u)",
    "With c As (Select 1)\nSELECT * FROM c",
    """SELECT '{"sql": 1}', '<answer>', '</think>' FROM t""",
]
WRAPPINGS = [
    "@",
    "  @\n",
    "```sql\n@\n```",
    "```SQL\r\n@\r\n```",
    "```sqlite\n@\n```\nThis selects what you asked for.",
    "```\n@\n```",
    "```sql @ ```",
    "~~~sql\n@\n~~~",
    "````sql\n@\n````",
    "Here it is:\n```sql\n@",
    "A draft:\n```sql\nSELECT 0\n```\nNo, better:\n```sql\n@\n```",
    "```sql\n@\n```\nIt gives:\n```\nname\nAda\n```",
    "```sql\n@\n```\nHere `SELECT name` picks the column.",
    "```sql\n@\n```\nRun it so:\n```python\nprint({'a': 1})\n```",
    "<think>Maybe ```sql\nSELECT 0\n```</think>\n@",
    "Maybe\nSELECT 0;\n</think>\n```sql\n@\n```",
    "<sql>@</sql>",
    "<SQL>\n@\n</SQL>",
    "<think>so <solution>SELECT 0</solution></think><solution>@</solution>",
    "I'll put it in <answer> tags. <answer>@</answer>",
    "<answer>\n```sql\n@\n```\n</answer>",
    "<solution><sql>@</sql></solution>",
    "<solution>@",
    "<submit_query>@</submit_query>",
    "We must select the names. The query is:\n\n@\n\nThis returns each name.",
    "Select the names from t.\n@",
    "@\n\nIn short, it picks the user's name.",
    "@\r\n\r\nAlternatively, use a join:\r\n",
    "@\n\n1. picks a\n2. sorts",
    "@\n\n- `a` is the name",
    '```sql\n@\n```\nA row:\n```json\n{"action": "buy", "query": "shoes"}\n```',
]


def read(reply, actions):
    return msgspec.to_builtins(read_action(reply, actions))


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_query_is_found_whole_in_any_wrapping(wrapping):
    for query in QUERIES:
        assert read(wrapping.replace("@", query), ARENA)["sql_query"] == query


@pytest.mark.parametrize(
    ("reply", "query"),
    [
        ("The answer is `SELECT a FROM t`.", "SELECT a FROM t"),
        ("The answer is SELECT a FROM t; hope that helps", "SELECT a FROM t;"),
        ("Query: select a from t", "select a from t"),
        ("SELECT 0;\nWait, that is wrong.\nSELECT 1;", "SELECT 1;"),
        ("SELECT 1; DROP TABLE t", "SELECT 1; DROP TABLE t"),
        ("```sql\nDROP TABLE t\n```", "DROP TABLE t"),
        ("The answer is SELECT a FROM t.", "SELECT a FROM t"),
        ("It's the users' table, isn't it? <sql>SELECT 'a'</sql> That's all.", "SELECT 'a'"),
        ("SELECT a FROM t;\n\nThe SELECT clause names a.", "SELECT a FROM t;"),
        ("SELECT a FROM t;\n\nSELECT picks the column.", "SELECT a FROM t;"),
        ("```sql\nSELEC a\n```", "SELEC a"),
        ("```sql\n-- the names\nSELECT a\n```", "-- the names\nSELECT a"),
        ("```SELECT\na FROM t```", "SELECT\na FROM t"),
        ("```sql\nSELECT a FROM t\n```\nIt assumes:\n```sql\nCREATE TABLE t (a)\n```", "SELECT a FROM t"),
        ("```sql\nSELECT a FROM t\n```\nOr else:\n```sql\nSELECT a FR", "SELECT a FROM t"),
        ('```sql\nSELECT a FROM t\n```\nA row: {"name": "Ada"}', "SELECT a FROM t"),
    ],
)
def test_awkward_replies(reply, query):
    assert read(reply, ARENA)["sql_query"] == query


@pytest.mark.parametrize(
    "form",
    [
        {"action_type": "submit_answer", "sql_query": "SELECT '<sql>'"},
        {"reasoning": "```sql\nSELECT 0\n```", "action": "submit_answer", "sql": "SELECT '<sql>'"},
        {"action": {"action_type": "submit_answer", "sql_query": "SELECT '<sql>'"}},
        {"name": "submit_answer", "arguments": {"sql_query": "SELECT '<sql>'"}},
        {"name": "submit_answer", "arguments": json.dumps({"query": "SELECT '<sql>'"})},
    ],
)
@pytest.mark.parametrize("wrapping", ["@", "So {x}:\n```json\n@\n```", "<tool_call>\n@\n</tool_call>"])
def test_json_forms(form, wrapping):
    action = read(wrapping.replace("@", json.dumps(form, indent=1)), EXPLORE)
    assert action == {"action_type": "submit_answer", "sql_query": "SELECT '<sql>'"}


@pytest.mark.parametrize(
    ("reply", "actions", "action_type"),
    [
        ("<request_hint/>", TUTOR, "request_hint"),
        ("The query\n```sql\nSELECT 1\n```\nbeats me. <request_hint></request_hint>", TUTOR, "request_hint"),
        ("I am stuck.\n<request_hint>", TUTOR, "request_hint"),
        (" request_hint\n", TUTOR, "request_hint"),
        ('{"name": "request_hint", "arguments": {}}', TUTOR, "request_hint"),
        ('{"action_type": "request_hint", "sql_query": null}', TUTOR, "request_hint"),
        ("No need for <request_hint> here.\n```sql\nSELECT 1\n```", TUTOR, "submit_fix"),
        ("No need for <request_hint/> here.\n```sql\nSELECT 1\n```", TUTOR, "submit_fix"),
        ("<solution>SELECT 1</solution>", TUTOR, "submit_fix"),
        ("SELECT 1", EXPLORE, "run_query"),
        ("PRAGMA table_info(t)", EXPLORE, "run_query"),
        ("<sql>SELECT 1</sql>", EXPLORE, "run_query"),
        ("<solution>SELECT 1</solution>", EXPLORE, "submit_answer"),
        ("<solution>\n```sql\nSELECT 1\n```", EXPLORE, "submit_answer"),
        ('{"number": 4}', GUESSING, "guess"),
        ('<guess>{"number": 4}</guess>', GUESSING, "guess"),
        ('{"number": "many"}', GUESSING, None),
        ("SELECT 1", GUESSING, None),
        ("", ARENA, None),
        ("I do not know. With more time I could say.", ARENA, None),
        ("<think>SELECT 1", ARENA, None),
        ("<think>SELECT 1</think>", ARENA, None),
        ('{"action_type": "sumbit", "sql_query": "SELECT 1"}', ARENA, None),
    ],
)
def test_which_action_is_meant(reply, actions, action_type):
    if action_type is None:
        with pytest.raises(InvalidRequest):
            read(reply, actions)
    else:
        assert read(reply, actions)["action_type"] == action_type


def test_real_queries_are_found_whole_in_any_wrapping(shared):
    spider = json.loads((shared / "data/spider/dev.json").read_text())
    bird = json.loads((shared / "data/bird_minidev/mini_dev_sqlite.json").read_text())
    queries = sorted({row["query"].strip() for row in spider} | {row["SQL"].strip() for row in bird})
    for query, wrapping in zip(queries * 3, cycle(WRAPPINGS)):
        assert read(wrapping.replace("@", query), ARENA)["sql_query"] == query


FRAGMENTS = [
    *("```", "```sql\n", "`", "~~~", "<sql>", "</sql>", "<think>", "</think>", "<solution>", "<run_query>"),
    *('{"', '{"sql_query":', '{"a":[', '{"a":1}', "SELECT ", "Select a\n", "with a (", "with a", "'", '"'),
    *("/*", "--", ";", "[", "<", ":", ". ", " ", "\n", "9", "\ud800", "\0", "select 1;", "`select 1` "),
    *("select 1\n\nIn a", "\n\nIn a"),
]
ANY_REPLY = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


@given(ANY_REPLY, st.sampled_from([ARENA, EXPLORE, TUTOR]))
def test_any_text_action_survives_writing_and_reading(text, actions):
    action = actions.parse({"sql_query": text})
    assert read_action(write_action(action, actions), actions) == action


def test_other_actions_survive_writing_and_reading():
    for fields in ({"number": 0, "mood": "sure"}, {"action_type": "give_up"}):
        assert read_action(write_action(fields, GUESSING), GUESSING) == GUESSING.parse(fields)


@pytest.mark.parametrize("fragment", FRAGMENTS, ids=ascii)
def test_a_long_run_of_any_fragment_gives_a_part_of_itself_or_a_short_message(fragment):
    # Quadratic work on this much text takes many minutes.
    run = fragment * (150_000 // len(fragment))
    try:
        action = read(run, EXPLORE)
    except InvalidRequest as error:
        assert len(str(error)) < 1000
    else:
        assert action["sql_query"] in run


def test_a_reply_past_the_limit_is_refused():
    with pytest.raises(InvalidRequest, match="limit is 1,000,000"):
        read("SELECT 1" + " " * MAX_REPLY_CHARACTERS, ARENA)
