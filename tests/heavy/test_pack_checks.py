"""Whole packs under `check` and `bugs`. These need only time, and the public data sets."""

import json
import subprocess
import sys

import pytest

from sqldojo import load_pack
from sqldojo_adapters.authoring import check_pack


@pytest.mark.parametrize("name", ["sql_arena", "sql_tutor"])
def test_check_is_clean(name):
    report = check_pack(name)
    assert report.clean, str(report)
    assert report.mean_strength >= 0.95


def test_spider_gives_thousands_of_bugs_and_its_empty_references_are_flagged(shared, tmp_path):
    def command(*arguments):
        return subprocess.check_output([sys.executable, "-m", "sqldojo_adapters", *map(str, arguments)])

    command("import", "spider", shared / "data" / "spider" / "dev.json", "--out", tmp_path / "dev")
    command("bugs", tmp_path / "dev", "--out", tmp_path / "bugs")
    assert load_pack(tmp_path / "bugs").count() >= 3000
    warnings = json.loads(command("check", tmp_path / "dev", "--json"))["warnings"]
    assert sum(warning["code"] == "returns_nothing" for warning in warnings) == 49
