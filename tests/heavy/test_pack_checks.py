"""All of Spider's dev set under `bugs` and `check`."""

import json
import subprocess

from harness import SQLDOJO
from sqldojo import load_pack


def test_spider_gives_thousands_of_bugs_and_its_empty_references_are_flagged(shared, tmp_path):
    def command(*arguments):
        return subprocess.check_output([*SQLDOJO, *map(str, arguments)])

    command("import", "spider", shared / "data" / "spider" / "dev.json", "--out", tmp_path / "dev")
    command("bugs", tmp_path / "dev", "--out", tmp_path / "bugs")
    assert load_pack(tmp_path / "bugs").count() >= 3000
    warnings = json.loads(command("check", tmp_path / "dev", "--json"))["warnings"]
    assert sum(warning["code"] == "returns_nothing" for warning in warnings) == 49
