"""The parts of `grade` that need no database."""

import json
import random
import re
import threading
from itertools import pairwise

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqldojo import Registry
from sqldojo_adapters.batch import pipeline
from sqldojo_adapters.batch.json_text import read_object, with_fields, without_keys
from sqldojo_adapters.batch.line_grader import Settings
from sqldojo_adapters.batch.lines import LineSplitter
from sqldojo_adapters.batch.pipeline import Pipeline
from sqldojo_adapters.batch.ray_actor import GradingActor, verdict_versions
from sqldojo_adapters.terminal import printable_json

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
OBJECTS = st.dictionaries(st.sampled_from(["score", "a", '"score"', "}", "é"]), VALUES)


@given(st.text("a é😀\r\n\u2028"), st.sets(st.integers(0, 40)))
def test_lines_do_not_depend_on_where_reads_end(text, cuts):
    data, splitter = text.encode(), LineSplitter()
    chunks = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    lines = [line for chunk in [*filter(None, chunks), b""] for line in splitter.feed(chunk)]
    numbered = enumerate(re.split("\r\n|\r|\n", text), 1)
    assert lines == [(number, line.strip(" ")) for number, line in numbered if line.strip(" ")]


@given(OBJECTS, st.booleans(), st.sampled_from([(",", ":"), (" , ", "\t: ")]))
def test_replacing_a_key_keeps_all_other_values(fields, ensure_ascii, separators):
    text = json.dumps(fields, ensure_ascii=ensure_ascii, separators=separators)
    line = printable_json(with_fields(without_keys(text, {"score"}), {"score": 1}))
    assert json.loads(line) == fields | {"score": 1}
    assert len(json.loads(line, object_pairs_hook=list)) == len(fields | {"score": 1})
    assert not re.search("[\x7f-\x9f]", line.decode())


def test_values_are_not_respelt():
    kept = '{"loss": NaN, "price": 1.10, "half": "\\ud800", "id": ' + "9" * 5000
    text = kept + ', "score": 0}'
    assert read_object(text)["score"] == 0
    assert with_fields(without_keys(text, {"score"}), {"score": 1}) == kept.encode() + b',"score":1}\n'


async def echo(lines):
    return [("correct", text.encode()) for _, text in lines]


@pytest.mark.anyio
@pytest.mark.parametrize("batch_lines", [1, 7])
async def test_answers_keep_their_order_however_lanes_finish(batch_lines):
    rng, written = random.Random(0), []
    data = b"".join(b"%d\n" % number for number in range(2000))
    chunks = (data[start : start + 997] for start in range(0, len(data), 997))

    async def lane(lines):
        for _ in range(rng.randrange(10)):
            await anyio.lowlevel.checkpoint()
        return await echo(lines)

    await Pipeline([lane] * 16, batch_lines=batch_lines).run(lambda: next(chunks, b""), written.extend)
    assert [text for _, text in written] == data.split()


@pytest.mark.anyio
@pytest.mark.parametrize("stuck", ["line", "reader"])
async def test_reading_waits_for_a_slow_line_or_a_slow_reader(monkeypatch, stuck):
    monkeypatch.setattr(pipeline, "_WINDOW_BYTES", 100_000)
    chunks, written, release = [b"x" * 9_999 + b"\n"] * 200, [], threading.Event()

    async def lane(lines):
        if stuck == "line" and lines[0][0] == 1:
            await anyio.to_thread.run_sync(release.wait)
        return await echo(lines)

    def write(answers):
        release.wait()
        written.extend(answers)

    async with anyio.create_task_group() as group:
        group.start_soon(Pipeline([lane] * 4).run, lambda: chunks.pop() if chunks else b"", write)
        while len(chunks) > 190:
            await anyio.sleep(0.01)
        # Time to read on, if nothing held it back.
        await anyio.sleep(0.2)
        unread = len(chunks)
        release.set()
    assert unread == 190 and len(written) == 200


@pytest.mark.parametrize("name", ["sqldojo", "apsw", "sqlglot", "the generator", "the pack sql_arena"])
def test_a_node_with_another_version_refuses_to_grade(tmp_path, name):
    versions = verdict_versions(Registry())
    refusal = GradingActor().start(Settings(folder=tmp_path), 1, versions | {name: "other"})
    assert refusal == f"It has {name} {versions[name]}, and this machine has other."
