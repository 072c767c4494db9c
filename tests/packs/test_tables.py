import csv
import io
import json
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqldojo import InvalidRequest
from sqldojo_adapters.authoring import rows
from sqldojo_adapters.authoring.columns import Columns
from sqldojo_adapters.authoring.questions import Source

pyarrow = pytest.importorskip("pyarrow", reason="needs the parquet extra")
parquet = pytest.importorskip("pyarrow.parquet")

PAIRS = [("Names, please", "SELECT a, b FROM t"), ("How many in Köln?", "SELECT 1;")]
CLEAN = 'question,sql\n"Names, please","SELECT a, b FROM t"\nHow many in Köln?,SELECT 1;\n'
LINES = "".join(json.dumps({"question": text, "sql": sql}) + "\n" for text, sql in PAIRS)


def read(text, name="q.csv", /, **columns):
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(text.encode())
        return list(Source(Path(folder, name), columns=Columns(**columns)))


def pairs(found):
    return [(question.fields["question"], question.fields["reference"]) for question in found]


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
        LINES.replace("}", ', "evidence": NaN}'),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    assert pairs(read(text, "q.txt")) == PAIRS


cell = st.text("ab ,;\t|\"'\n\u2028é", min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_cells_survive_any_separator(cells, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows([("question", "sql"), *cells])
    assert pairs(read(file.getvalue())) == cells


def test_an_unquoted_comma_does_not_cut_the_query_short():
    first, second = read('question,sql\n"Two\nlines",SELECT 1\nBoth?,SELECT 1, 2\n')
    assert first.fault is None
    assert second.place == "line 4"
    assert "put quotes around" in second.fault


def test_a_quoted_phrase_inside_a_quoted_cell_is_kept():
    found = read('question,sql\n"Is it "in stock", or\nis it "sold"?",SELECT 1\n"Q, or". R,S\n')
    assert pairs(found) == [('Is it "in stock", or\nis it "sold"?', "SELECT 1"), ("Q, or. R", "S")]
    assert found[1].place == "line 4"


def test_optional_columns_are_kept():
    found, wrong = read(
        "ID,question,sql,Difficulty,Split,evidence,db_id\n7.0,Q,S,Hard.,Dev,E,shop\n8,Q,S,,later"
    )
    assert (found.id, found.fields["difficulty"], found.fields["split"]) == ("7", "hard", "validation")
    assert (found.fields["evidence"], found.db_id) == ("E", "shop")
    assert "'later'" in wrong.fault


def test_named_columns_win_over_the_usual_ones():
    assert pairs(read("Frage,sql,question\nQ,old,new", text="frage", sql="question")) == [("Q", "new")]


def test_bad_objects_keep_their_places():
    found = read('{"question": "Q"}\n\n7\n{"question": "Q", "sql": [["S"]]}\n' + LINES, "q.jsonl")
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
        ('question,sql\n"Q,S\n"Q2",S\n', "line 2.*Close each quote"),
        (LINES + '{"question": ', "line 3"),
        ('[{"a":' + "[" * 100_000, "JSON array"),
        ('[{"question": "Q", "sql": "S"}, {"question": "Q"', "index 1"),
        ('[{"question": "Q", "sql": "S"}', "cut short"),
        ('[{"question": "Q", "sql": "S"}] [', "something follows"),
        ("PAR1 and no more", "cannot be read as Parquet"),
    ],
    ids=[
        "headers",
        "twice",
        "quote",
        "open quote",
        "cut",
        "nested",
        "cut item",
        "cut array",
        "two arrays",
        "parquet",
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(text, message):
    with pytest.raises(InvalidRequest, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    (tmp_path / "q.csv").write_text(CLEAN, encoding)
    with pytest.raises(InvalidRequest, match="--encoding"):
        list(Source(tmp_path / "q.csv"))
    assert pairs(Source(tmp_path / "q.csv", encoding=encoding)) == PAIRS


@pytest.mark.parametrize(
    "text", [CLEAN + "x" * 2000, '{"question": "%s"}' % ("x" * 2000)], ids=["csv", "json"]
)
def test_a_huge_row_is_refused(monkeypatch, text):
    monkeypatch.setattr(rows, "MAX_ROW_CHARACTERS", 1000)
    with pytest.raises(InvalidRequest, match="limit"):
        read(text)


@given(st.lists(st.tuples(cell, cell), max_size=6), st.integers(2, 40), st.sampled_from([None, 1]))
def test_an_array_reads_the_same_wherever_its_chunks_end(cells, chunk, indent):
    text = json.dumps([{"question": question, "sql": sql} for question, sql in cells], indent=indent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "_CHUNK", chunk)
        assert pairs(read(text, "q.json")) == cells


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".csv", ".parquet"])
def test_memory_does_not_grow_with_the_rows(tmp_path, suffix):
    entries = [{"question": f"{number} {'x' * 2000}", "sql": "SELECT 1"} for number in range(4000)]
    path = tmp_path / f"q{suffix}"
    if suffix == ".parquet":
        parquet.write_table(pyarrow.Table.from_pylist(entries), path)
    elif suffix == ".csv":
        path.write_text("question,sql\n" + "".join(f"{entry['question']},SELECT 1\n" for entry in entries))
    else:
        path.write_text(json.dumps(entries) if suffix == ".json" else "\n".join(map(json.dumps, entries)))
    tracemalloc.start()
    count = sum(1 for question in Source(path) if not question.fault)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4000 and peak < 2_000_000
