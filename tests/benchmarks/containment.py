"""How long each runaway query takes to be answered, while another episode goes on."""

import asyncio
import time

import uvloop

from benchmarks.bench import resident
from benchmarks.playing import player
from harness import serve

TASK = "sql_tutor/wrong_aggregate"
FIX = "SELECT customer_id, SUM(amount) AS total_amount FROM orders WHERE status = 'completed' GROUP BY 1 ORDER BY 1"


def run(bench):
    with serve() as server:
        uvloop.run(play(server, bench.cases("runaway.jsonl")))


async def play(server, cases):
    seconds, peak, verdicts, unrefused = {}, 0, [], []

    async def bystander():
        nonlocal peak
        async with player(server) as client:
            while len(seconds) < len(cases):
                await client.reset(TASK)
                verdicts.append((await client.step(FIX))["is_correct"])
                peak = max(peak, *resident(server.process.pid))

    async def offender():
        async with player(server) as client:
            for case in cases:
                await client.reset(TASK)
                start = time.perf_counter()
                observation = await client.step(case["sql"])
                seconds[case["name"]] = time.perf_counter() - start
                if case["expect"] == "refused" and not observation["error_message"]:
                    unrefused.append(case["name"])

    await asyncio.gather(bystander(), offender())
    slowest = max(seconds, key=seconds.get)
    print(
        f"{len(seconds)} answered, the slowest ({slowest}) in {seconds[slowest]:.2f} s; wrongly run: {unrefused}; "
        f"largest process {peak:.0f} MB; the other episode was right {sum(verdicts):,} of {len(verdicts):,} times"
    )
