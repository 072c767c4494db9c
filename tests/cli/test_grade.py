import json
import os
import pty
import signal
import sqlite3
import subprocess
from contextlib import closing

import psutil
import pytest

from command_line import as_lines, from_lines, sqldojo
from harness import PATIENCE, SQLDOJO
from pack_making import PETS, install_plugin, record, write_pack

ADULTS = "SELECT name FROM pet WHERE age >= 4"
# Right on the visible rows only.
LUCKY = "SELECT name FROM pet WHERE age > 2"
RUNAWAY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


def line(candidate=ADULTS, **fields):
    usual = {"setup_sql": PETS, "reference": ADULTS, "candidate": candidate}
    return {key: value for key, value in (usual | fields).items() if value is not None}


def grade(lines, *options, **keywords):
    return from_lines(sqldojo("grade", "-", *options, stdin=as_lines(lines), **keywords).stdout)


@pytest.fixture
def streaming():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SQLDOJO, "grade", "-", "--workers", "1"], bufsize=0, **pipes) as process:
        process.stdin.write(as_lines([line()]).encode())
        # The input is still open, so this shows that answers do not wait for its end.
        assert json.loads(process.stdout.readline())["correct"] is True
        yield process
        process.kill()


def test_every_form_of_line_is_graded_in_order_and_keeps_its_keys(tmp_path):
    pack = write_pack(tmp_path / "pack", [record("adults", reference=ADULTS)])
    with closing(sqlite3.connect(tmp_path / "pack/pets.db")) as database:
        database.executescript(PETS)
    cases = [
        (line(RUNAWAY), False, 0),
        (line("SELECT name FROM pet WHERE NOT age < 4;", note={"a": ["é", None]}), True, 1),
        (line("SELECT name FROM pet"), False, 0),
        (line("DELETE FROM pet"), False, 0),
        (line(""), False, 0),
        (line(setup_sql=None, database="pack/pets.sql"), True, 1),
        (line(setup_sql=None, database="pack\\pets.db"), True, 1),
        (line(setup_sql=None, database=str(pack / "pets.db"), task_id="an id of the user's"), True, 1),
        # A table saved as JSON lines has every key on every line.
        (line() | {"task_id": None, "database": None}, True, 1),
        ({"task_id": "pets/adults", "candidate": ADULTS, "reference": None}, True, 1),
        ({"task_id": "adults", "candidate": ADULTS.replace("name", "name AS other")}, True, 0.8),
    ]
    (tmp_path / "in.jsonl").write_text(as_lines(given for given, _, _ in cases))
    done = sqldojo("grade", tmp_path / "in.jsonl", "--pack", "../pack", cwd=pack)
    for answer, (given, correct, score) in zip(from_lines(done.stdout), cases, strict=True):
        assert answer.pop("reason")
        assert answer == given | {"correct": correct, "score": score}
    assert done.stderr == "7 correct, 4 incorrect.\n"


def test_a_line_that_cannot_be_graded_gets_an_error_and_no_verdict(tmp_path):
    cases = [
        (line(reference="SELECT nothing FROM pet"), "reference"),
        (line(setup_sql="CREATE TABLE ("), "syntax error"),
        (line(setup_sql=None, database="absent.db"), "absent.db"),
        (line(setup_sql=None, database="a\0b"), "Cannot read the database"),
        (line(setup_sql=None, database="\ud800"), "not valid Unicode"),
        (line(database="pets.db"), "Both `database` and `setup_sql`"),
        (line(setup_sql=None), "`database` is missing"),
        (line(None, Candidate=ADULTS), "`candidate` is missing. The line has `Candidate`"),
        (line(7), "`candidate` must be text"),
        ({"task_id": "sql_tutor/wrong_jion", "candidate": ""}, "Did you mean 'sql_tutor/wrong_join'?"),
        (b"{}", "`candidate` is missing"),
        (b'{"candidate": "cut', "Line 12: Invalid JSON"),
        (b"[", "Line 13: Invalid JSON: Expecting value: column 2. Each line must be one JSON object. If the"),
        (b"7", "Line 14: Each line must be one JSON object."),
        (b'{"candidate": "caf\xe9"}', "Line 15: The line is not UTF-8"),
        (b'{"a":' + b"[" * 100_000, "Line 16: The JSON is nested too deeply"),
        (b'{"a": "' + b"x" * 16_000_000 + b'"}', "Line 17: The line is over the limit"),
    ]
    lines = [given if isinstance(given, bytes) else json.dumps(given).encode() for given, _ in cases]
    done = sqldojo(
        "grade", "-", stdin=b"\n".join([*lines, json.dumps(line()).encode()]), status=1, cwd=tmp_path
    )
    *answers, last = from_lines(done.stdout)
    assert (
        done.stderr == f"1 correct, 0 incorrect, 17 not graded. The first `error` is: {answers[0]['error']}\n"
    )
    for answer, (given, words) in zip(answers, cases, strict=True):
        assert words in answer.pop("error")
        assert answer == (given if isinstance(given, dict) else {})
    assert last["correct"] is True and list(tmp_path.iterdir()) == []


def test_a_file_saved_on_windows_or_graded_before_gives_the_same_output():
    clean = as_lines([line(), line("SELECT 1"), line(id=3)])
    expected = sqldojo("grade", "-", stdin=clean).stdout
    windows = "\ufeff" + clean.replace("\n", " \r\n\r\n").rstrip()
    stale = as_lines([line(error="No such file.", weak=True, correct=False)])
    answers = from_lines(sqldojo("grade", "-", stdin=f"{windows}\n{expected}{stale}").stdout)
    assert answers == from_lines(expected) * 2 + from_lines(expected)[:1]


def test_the_grader_decides_the_verdict():
    lines = [line(LUCKY), {"task_id": "sql_tutor/wrong_join", "candidate": "SELECT 1"}]
    assert [(answer["correct"], answer["score"]) for answer in grade(lines)] == [(False, 0), (False, 0)]
    assert [answer["correct"] for answer in grade(lines, "--grader", "set_match")] == [True, False]
    assert all(0 < answer["score"] < 0.8 for answer in grade(lines, "--grader", "partial_credit"))


def test_explain_gives_a_database_on_which_plain_sqlite_shows_the_difference():
    constant = line("SELECT 1", reference="SELECT 1")
    odd_cells = line("SELECT x'00ff', 9e999", reference="SELECT name, age FROM pet")
    wrong, right, broken, weak, odd = grade(
        [line(LUCKY), line(), line("SELECT"), constant, odd_cells], "--explain"
    )
    example = wrong["counterexample"]
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(example["setup_sql"])
        expected, actual = ([list(row) for row in database.execute(sql)] for sql in (ADULTS, LUCKY))
    assert example["expected"]["rows"] == expected != actual == example["actual"]["rows"]
    assert example["row_count"] == 1 and example["actual"]["columns"] == ["name"]
    assert "counterexample" not in right and broken["counterexample"] is None
    assert odd["counterexample"]["actual"]["rows"] == [["x'00ff'", "inf"]]
    assert weak["weak"] is True and "weak" not in right


NOISY_PLUGIN = r"""
import os
from sqldojo import Grade, Grader, hookimpl
print("loading")
class Moody(Grader):
    name = "moody"
    async def grade(self, attempt):
        os.write(1, b"grading\n")
        return Grade(correct=True, score=1 / len(attempt.sql), reason="\x1b[2J\x9b2J\u202e")
@hookimpl
def sqldojo_graders():
    return [Moody()]
"""


def test_a_plugin_can_neither_spoil_the_output_nor_fail_silently(tmp_path):
    install_plugin(tmp_path, "noisy", NOISY_PLUGIN)
    lines = as_lines([line("x"), line("")])
    done = sqldojo("grade", "-", "--grader", "moody", stdin=lines, site=tmp_path, status=1)
    graded, failed = from_lines(done.stdout)
    assert graded["reason"] == "\x1b[2J\x9b2J\u202e" and done.stdout.replace("\n", "").isprintable()
    assert "The grader 'moody' failed: ZeroDivisionError" in failed["error"] and "score" not in failed
    assert done.stderr.startswith("loading\ngrading\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.jsonl"], "No such file or directory: 'absent.jsonl'"),
        (["-", "--grader", "exakt"], "Did you mean 'exact'?"),
        (["-", "--pack", "."], "tasks.jsonl, line 1, task 't': `question` must not be blank"),
    ],
)
def test_what_would_fail_every_line_is_one_message(tmp_path, arguments, words):
    write_pack(tmp_path, [record("t", question="")])
    done = sqldojo("grade", *arguments, stdin=as_lines([line()]), cwd=tmp_path, status=1)
    assert done.stdout == "" and words in done.stderr and done.stderr.count("\n") == 1


def test_it_will_not_append_to_its_own_input(tmp_path):
    (path := tmp_path / "in.jsonl").write_text(before := as_lines([line()]))
    with path.open("a") as output:
        done = subprocess.run([*SQLDOJO, "grade", path], stdout=output, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"is the input file" in done.stderr and path.read_text() == before


def test_a_terminal_shows_progress_while_the_answers_go_to_a_file(tmp_path):
    (path := tmp_path / "in.jsonl").write_text(as_lines([line()]))
    screen, terminal = pty.openpty()
    with path.open() as source, (tmp_path / "out.jsonl").open("w") as output:
        subprocess.run([*SQLDOJO, "grade", "/dev/stdin"], stdin=source, stdout=output, stderr=terminal)
    shown = os.read(screen, 1000)
    os.close(screen), os.close(terminal)
    assert shown == b"1 correct, 0 incorrect.\r1 correct, 0 incorrect.\r\n"


def test_ctrl_c_ends_it_quietly_with_its_workers(streaming):
    workers = psutil.Process(streaming.pid).children()
    streaming.send_signal(signal.SIGINT)
    assert streaming.wait(PATIENCE) == 130 and b"Traceback" not in streaming.stderr.read()
    assert workers and not any(worker.is_running() for worker in workers)


def test_it_ends_quietly_when_its_reader_leaves(streaming):
    streaming.stdout.close()
    streaming.stdin.write(as_lines([line()]).encode())
    assert streaming.wait(PATIENCE) == 1 and streaming.stderr.read() == b""


def test_all_real_model_answers_are_graded(shared):
    path = shared / "cases/spider_predictions.jsonl"
    answers, given = from_lines(sqldojo("grade", path).stdout), from_lines(path.read_text())
    assert len(answers) == 876 and not any("error" in answer for answer in answers)
    assert all(asked.items() < answer.items() for asked, answer in zip(given, answers, strict=True))
