"""Importing, injecting bugs, and opening a large pack."""

import os
import time

from benchmarks.bench import measure, resident, sqldojo
from harness import Stdio
from pack_making import record, write_pack

TASKS = 100_000


def run(bench):
    environment = os.environ | {"SQLDOJO_CACHE_DIR": str(bench.scratch / "packs")}
    imported, broken, large = (bench.scratch / name for name in ("imported", "broken", "large"))
    for command, out in (
        (("import", "spider", bench.shared / "data/spider/dev.json"), imported),
        (("bugs", imported), broken),
    ):
        seconds, _, _ = measure(*command, "--out", out, env=environment)
        print(
            f"{command[0]}, cold: {len(sqldojo('list', out, '--json').splitlines()):,} tasks in {seconds:.1f} s"
        )

    write_pack(
        large, (record(f"t{n}", reference=f"SELECT name FROM pet WHERE age > {n}") for n in range(TASKS))
    )
    start = time.perf_counter()
    with Stdio("--pack", large) as stdio:
        stdio.ask({"type": "reset", "data": {"task_id": "pets/t0"}})
        assert stdio.ask({"type": "step", "data": {"sql_query": "SELECT name FROM pet WHERE age > 0"}})[
            "data"
        ]["done"]
        seconds, size = time.perf_counter() - start, sum(resident(stdio.process.pid))
    print(
        f"a pack of {TASKS:,} tasks, launch to first step's reply: {seconds:.2f} s, {size:.0f} MB with workers"
    )
