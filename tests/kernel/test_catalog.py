import os
import random
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import pytest

from pack_making import PETS, install_plugin, record, write_pack
from sqldojo import Database, InvalidRequest, NotFound, Pack, PackError, Registry, ResetOptions, Task
from sqldojo.episodes.catalog import Catalog

pytestmark = pytest.mark.anyio


def task(name, **fields):
    usual = {"database": Database(script=PETS), "reference": "SELECT name FROM pet", "question": "Who?"}
    return Task(id=name, **usual | fields)


@pytest.fixture(scope="module")
def registry():
    zoo = [
        task("lion", difficulty="hard", group="cats", split="train"),
        task("tiger", difficulty="Hard", group="cats", split="test"),
        task("zebra", difficulty="mild", split="train", broken_query="SELECT 1", hints=["Stripes."]),
        task("shared", split="train"),
    ]
    farm = [task(f"cow_{number}") for number in range(50)] + [task("shared")]
    return Registry(packs=[Pack("zoo", zoo, rules="sql_arena"), Pack("farm", farm, rules="sql_arena")])


async def chosen(registry, seeds=range(60), **options):
    catalog = Catalog(registry)
    return [(await catalog.choose(ResetOptions(**options), seed)).id for seed in seeds]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"task_id": "zoo/lion"}, {"lion"}),
        ({"task_id": "lion"}, {"lion"}),
        ({"task_id": "shared", "pack": "zoo"}, {"shared"}),
        ({"task_id": "cats"}, {"lion", "tiger"}),
        ({"task_id": "zoo/cats", "split": "test"}, {"tiger"}),
        ({"pack": "zoo"}, {"lion", "tiger", "zebra", "shared"}),
        ({"pack": "zoo", "difficulty": "hard", "split": "train"}, {"lion"}),
        ({"pack": "zoo", "difficulty": "hard"}, {"lion", "tiger"}),
        ({"task_id": "tiger", "difficulty": "hard"}, {"tiger"}),
        ({"difficulty": "mild"}, {"zebra"}),
        ({"pack": "zoo", "rules": "sql_tutor"}, {"zebra"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
async def test_options_allow_exactly_these_tasks(registry, options, names):
    assert set(await chosen(registry, **options)) == {f"zoo/{name}" for name in names}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"task_id": "zoo/tigre"}, "Did you mean 'zoo/tiger'?"),
        ({"task_id": "TIGER"}, "Did you mean 'zoo/tiger'?"),
        ({"task_id": "zoo/cat"}, "Did you mean 'zoo/cats'?"),
        ({"task_id": "zooo/lion"}, "Unknown pack 'zooo'. Did you mean 'zoo'?"),
        ({"task_id": "zoo/qqqq"}, "Unknown task 'zoo/qqqq'. `sqldojo list"),
        ({"task_id": "zoo/"}, "Unknown task 'zoo/'"),
        ({"task_id": "../../elsewhere/file"}, "Unknown pack"),
        ({"task_id": "zoo"}, "'zoo' is a pack, not a task"),
        ({"task_id": "shared"}, "Use zoo/shared or farm/shared"),
        ({"task_id": "zoo/lion", "pack": "farm"}, "is not in the pack 'farm'"),
        ({"task_id": "lion", "split": "test"}, "has split 'train', not 'test'"),
        ({"pack": "zoo", "difficulty": "mlid"}, "Did you mean 'mild'?"),
        ({"pack": "zoo", "difficulty": "x"}, "Choose from: hard, Hard, mild."),
        ({"split": "valid"}, "Did you mean 'validation'?"),
        ({"rules": "sql_tutr"}, "Did you mean 'sql_tutor'?"),
        ({"pack": "zoo", "split": "validation"}, "No task matches pack='zoo', split='validation'"),
        ({"pack": "farm", "rules": "sql_tutor"}, "need tasks with: question, broken_query, hints"),
    ],
    ids=str,
)
async def test_options_that_allow_nothing_say_why(registry, options, words):
    with pytest.raises(InvalidRequest) as caught:
        await chosen(registry, **options)
    assert words in str(caught.value)


def test_a_pack_can_be_filtered_by_any_field_that_rules_require():
    pack = Pack("p", [task("plain"), task("marked", bug_kind="x")], rules="sql_arena")
    assert [info.name for info in pack.index(requires=["bug_kind", "question"])] == ["marked"]


async def test_seeds_spread_evenly_and_neighbours_are_unrelated(registry):
    ids = await chosen(registry, range(5100), pack="farm")
    counts = Counter(ids)
    assert len(counts) == 51 and min(counts.values()) > 60 and max(counts.values()) < 140
    positions = [list(counts).index(task_id) for task_id in ids]
    strides = Counter((after - before) % 51 for before, after in pairwise(positions))
    assert max(strides.values()) < 200


async def test_seeds_pick_the_same_tasks_in_every_release(registry):
    ids = await chosen(registry, [0, 1, 2, 2**63 - 1], pack="farm")
    assert ids == ["farm/cow_49", "farm/cow_27", "farm/cow_36", "farm/cow_7"]


_CHOOSE = """
import anyio, sqldojo
from sqldojo.episodes.catalog import Catalog
async def main():
    catalog = Catalog(sqldojo.Registry())
    print([(await catalog.choose(sqldojo.ResetOptions(), seed)).id for seed in range(30)])
anyio.run(main)
"""


async def test_another_process_picks_the_same_tasks():
    output = subprocess.check_output(
        [sys.executable, "-c", _CHOOSE], env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    assert output.decode().strip() == str(await chosen(Registry(), range(30)))


async def test_a_malformed_pack_fails_only_those_who_ask_for_it(tmp_path, monkeypatch):
    folder = write_pack(install_plugin(tmp_path, "spoilt_pack"), [record("t", question="")], name="spoilt")
    monkeypatch.syspath_prepend(tmp_path)
    registry = Registry()
    assert await chosen(registry, [0], task_id="wrong_join") == ["sql_tutor/wrong_join"]
    assert not any(task_id.startswith("spoilt/") for task_id in await chosen(registry))
    with pytest.raises(PackError, match="`question`"):
        await chosen(registry, pack="spoilt")
    with pytest.raises(PackError, match="`question`"):
        await chosen(Registry(packs=[folder]))


async def test_tasks_are_made_once_and_only_when_their_pack_is_used():
    calls = []
    registry = Registry(packs=[Pack("lazy", lambda: calls.append(1) or [task("t")], rules="sql_arena")])
    await chosen(registry, task_id="sql_tutor/wrong_join")
    assert calls == []
    await chosen(registry, pack="lazy")
    await chosen(registry, task_id="t")
    assert calls == [1]


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (task("good"), "two tasks have the id 'good'"),
        (task("a b"), "task 'a b': `id` must be"),
        (task("t", database="pets.sql"), "task 't': a database must be"),
        (task("t", split="dev"), "task 't': `split`"),
        (task("t", other_references="SELECT 1"), "task 't': `other_references` must be a tuple"),
        ({"id": "t"}, "expected a Task"),
    ],
)
def test_a_malformed_task_in_memory_fails_every_time(wrong, words):
    pack = Pack("p", iter([task("good"), wrong, task("later")]), rules="sql_arena")
    for _ in range(2):
        with pytest.raises(PackError, match=words):
            pack.index()


def slip(name, rng):
    at = rng.choice([index for index, letter in enumerate(name) if letter.isalpha()])
    start, end = name[:at], name[at + 1 :]
    return rng.choice([start + end, f"{start}z{end}", f"{start}q{name[at:]}", start + name[at:].upper()])


def test_suggestions_find_the_task_meant_among_100_000():
    rng = random.Random(0)
    subjects = ["concert_singer", "concert_hall", "flight", "museum_visit", "orchestra", "world_city"]
    kinds = ["", ".wrong_join", ".missing_distinct", ".null_equals"]
    names = [f"{rng.choice(subjects)}_{number // 4}{kinds[number % 4]}" for number in range(100_000)]
    pack = Pack("big", map(task, names), rules="sql_arena")
    misses = []
    for name in rng.sample(names, 200):
        with pytest.raises(NotFound) as caught:
            pack.task(slip(name, rng))
        if f"Did you mean 'big/{name}'?" not in str(caught.value):
            misses.append((name, str(caught.value)))
    assert misses == []
    # What keeps a suggestion quick is how few names it compares closely.
    assert len(pack.names_near("concert_snger_77")) <= 100
    assert f"Did you mean {names[-1]!r}?" in str(NotFound.among("task", f"x{names[-1]}", names))
