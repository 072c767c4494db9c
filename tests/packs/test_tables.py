import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqldojo import InvalidRequest
from sqldojo_adapters.authoring import questions
from sqldojo_adapters.authoring.tables import Columns, read_table

PAIRS = [("Names, please", "SELECT a, b FROM t"), ("How many in Köln?", "SELECT 1;")]
CLEAN = 'question,sql\n"Names, please","SELECT a, b FROM t"\nHow many in Köln?,SELECT 1;\n'
LINES = "".join(json.dumps({"question": text, "sql": sql}) + "\n" for text, sql in PAIRS)


def read(text, name="q.csv", /, **columns):
    return read_table(Path(name), text, Columns(**columns))


def pairs(found):
    return [(question.text, question.sql) for question in found]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace('","', '", "'),
        CLEAN.replace("question,sql", " Question , Gold SQL "),
        CLEAN.replace("question,sql", "question,query"),
        CLEAN.replace("question,sql", "query,sql"),
        CLEAN + "question,sql\n",
        "Our questions, May\n\n" + CLEAN,
        'sep=;\nquestion;sql\nNames, please;SELECT a, b FROM t\nHow many in Köln?;"SELECT 1;"\n',
        "sql\tnote\tquestion\nSELECT a, b FROM t\t\tNames, please\nSELECT 1;\tx\tHow many in Köln?",
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n").replace('"sql"', '"SQL"'),
        json.dumps([{"question": text, "query": sql} for text, sql in PAIRS], indent=2),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "q.txt").write_bytes(text.encode())
    assert pairs(read(questions.read_text(tmp_path / "q.txt"), "q.txt")) == PAIRS


cell = st.text("ab ,;\t|\"'\n\u2028é", min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_cells_survive_any_separator(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows([("question", "sql"), *rows])
    assert pairs(read(file.getvalue())) == rows


def test_an_unquoted_comma_does_not_cut_the_query_short():
    first, second = read('question,sql\n"Two\nlines",SELECT 1\nBoth?,SELECT 1, 2\n')
    assert first.fault is None
    assert second.place == "line 4"
    assert "put quotes around" in second.fault


def test_optional_columns_are_kept():
    found, wrong = read(
        "ID,question,sql,Difficulty,Split,evidence,db_id\n7,Q,S,Hard,Dev,E,shop\n8,Q,S,,later"
    )
    assert (found.id, found.difficulty, found.split) == ("7", "hard", "validation")
    assert (found.evidence, found.db_id) == ("E", "shop")
    assert "'later'" in wrong.fault


def test_named_columns_win_over_the_usual_ones():
    assert pairs(read("Frage,sql,question\nQ,old,new", text="frage", sql="question")) == [("Q", "new")]


def test_bad_objects_keep_their_places():
    found = read('{"question": "Q"}\n\n7\n{"question": "Q", "sql": ["S"]}\n' + LINES, "q.jsonl")
    assert [(question.place, bool(question.fault)) for question in found] == [
        ("line 1", True),
        ("line 3", True),
        ("line 4", True),
        ("line 5", False),
        ("line 6", False),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ask,code\nQ,S\n", "has 'ask', 'code'.*--question-column"),
        ("question,sql,SQL\nQ,S,T\n", "Two columns are named 'sql'"),
        ('question,sql\nQ,S\nQ,"S\nQ,S\n', "line 3.*Close each quote"),
        (LINES + '{"question": ', "line 3"),
        ('[{"a":' + "[" * 100_000, "JSON array"),
    ],
    ids=["headers", "twice", "quote", "cut", "nested"],
)
def test_an_unclear_file_is_refused_with_the_cause(text, message):
    with pytest.raises(InvalidRequest, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    (tmp_path / "q.csv").write_text(CLEAN, encoding)
    with pytest.raises(InvalidRequest, match="--encoding"):
        questions.read_text(tmp_path / "q.csv")
    assert questions.read_text(tmp_path / "q.csv", encoding) == CLEAN


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "q.csv").open("wb") as file:
        file.truncate(questions.MAX_SOURCE_BYTES + 1)
    with pytest.raises(InvalidRequest, match="limit"):
        questions.read_text(tmp_path / "q.csv")
