import re
from pathlib import Path

import pytest

from evaluation.quiz import rows
from sqldojo_adapters.evaluation.report import Report
from sqldojo_adapters.log import EpisodeSummary, Play

DOCS = Path(__file__).parents[2] / "docs"
EVALUATION, LOG = ((DOCS / name).read_text("utf-8") for name in ("evaluation.md", "episode-log.md"))


@pytest.mark.parametrize("name", ["eval", "report"])
def test_every_option_is_documented(command, name):
    options = set(re.findall(r"--[a-z-]+", command(name, "--help").out))
    assert options - set(re.findall(r"--[a-z-]+", EVALUATION)) == {"--help"}


def test_every_stored_or_reported_field_is_documented():
    for page, kind in ((EVALUATION, Report), (LOG, EpisodeSummary), (LOG, Play)):
        assert [name for name in kind.__struct_fields__ if f"`{name}`" not in page] == []


def test_the_python_examples_write_a_log_and_read_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", LOG, re.DOTALL):
        exec(example, {})
    assert re.fullmatch(r"sql_tutor/\S+ \[1.0\]\n", capsys.readouterr().out)


def test_the_sql_example_lists_wrong_attempts(command, quiz, log):
    command("eval", quiz, "--policy", "noop", "--difficulty", "hard", "--log", log)
    found = rows(log, re.search(r"```sql\n(.*?)```", LOG, re.DOTALL)[1])
    assert [(task, sql, bool(reason)) for task, sql, reason in found] == [
        ("quiz/over-4", "SELECT NULL", True)
    ] * 2
