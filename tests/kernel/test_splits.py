from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pack_making import record, write_pack
from sqldojo import SPLITS, Database, Pack, Task, load_pack, split_for

REFERENCES = [f"SELECT name FROM pet WHERE age > {number}" for number in range(5000)]


def splits_of(tasks):
    return {info.name: info.split for info in Pack("p", tasks, rules="sql_arena").index()}


def task(name, reference, split=None):
    return Task(id=name, database=Database(script=""), reference=reference, split=split)


def test_splits_are_the_same_in_every_release():
    letters = "".join(split_for(reference)[:2] for reference in REFERENCES[:20])
    assert letters == "trvatrtrtrtrtrtetrtrtetevavatrtrtrtrtrtr"


def test_splits_are_80_10_10():
    counts = Counter(map(split_for, REFERENCES))
    assert [counts[split] / len(REFERENCES) for split in SPLITS] == pytest.approx([0.8, 0.1, 0.1], abs=0.02)


def test_layout_does_not_change_a_split():
    for number, reference in enumerate(REFERENCES[:200]):
        assert split_for(f'select  "NAME"\r\n\tfrom `pet` where age>{number} ;') == split_for(reference)


@given(st.lists(st.integers(0, 30), max_size=30), st.randoms())
def test_adding_removing_or_reordering_tasks_moves_no_other(numbers, rng):
    tasks = [task(f"t{position}", REFERENCES[number]) for position, number in enumerate(numbers)]
    some = rng.sample(tasks, len(tasks) // 2)
    assert splits_of(some).items() <= splits_of(tasks).items()


@pytest.mark.parametrize("split", SPLITS)
def test_tasks_follow_one_that_shares_their_reference_and_names_a_split(tmp_path, split):
    records = [
        record("before"),
        record("named", split=split),
        record("after", reference="select name\nfrom pet;"),
        record("unrelated", reference=REFERENCES[0]),
    ]
    pack = load_pack(write_pack(tmp_path, records))
    assert [info.split for info in pack.index()] == [split, split, split, split_for(REFERENCES[0])]
    assert pack.task("before").split == split


def test_a_named_split_is_never_changed():
    assert splits_of([task("a", "SELECT 1", "test"), task("b", "SELECT 1", "train")]) == {
        "a": "test",
        "b": "train",
    }
