"""docs/plugins.md shows the example's real code, and its other examples run."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from sqldojo import Registry
from sqldojo_adapters import SyncDojo

DOCS = Path(__file__).resolve().parents[2] / "docs"
EXAMPLE = DOCS / "examples/sqldojo-golf"
SOURCE = "".join(path.read_text() for path in EXAMPLE.rglob("*") if path.suffix in (".py", ".toml"))
BLOCKS = re.findall(r"```(?:python|toml)\n(.*?)```", (DOCS / "plugins.md").read_text(), re.S)


@pytest.fixture
def golf(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    yield __import__("sqldojo_golf")
    for name in [name for name in sys.modules if name.startswith("sqldojo_golf")]:
        del sys.modules[name]


def test_each_block_is_from_the_example_or_runs(golf):
    generating, testing = (block for block in BLOCKS if block not in SOURCE)
    exec(generating, names := {})
    registry = Registry(plugins=[SimpleNamespace(sqldojo_packs=names["sqldojo_packs"])])
    assert registry.get_task("drills/above_9").reference == "SELECT n FROM t WHERE n > 9"
    exec(testing, names := {})
    assert names["episode"].state.solved


@pytest.mark.parametrize(
    ("name", "sql"),
    [
        ("never_seen", "SELECT name FROM species WHERE id NOT IN(SELECT species_id FROM sightings)"),
        ("birds_per_site", "SELECT site,SUM(birds)FROM sightings GROUP BY 1 ORDER BY 1"),
    ],
)
def test_par_can_be_made_and_the_reference_is_over_it(golf, name, sql):
    with SyncDojo(plugins=[golf], workers=1) as dojo:
        assert dojo.grade(sql, task_id=name).score == 1
        assert 0.5 < dojo.grade(dojo.task(name).reference, task_id=name).score < 1
