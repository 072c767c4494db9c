"""Episodes a second, of a reset and one step, against a plain environment on OpenEnv's own server."""

import asyncio
import itertools
import json
import sys
import time
from statistics import median

import uvloop

from benchmarks.bench import resident, unlike_any_other
from benchmarks.playing import player, spider_episodes
from harness import serve

CLIENTS = 64
RUNS = 5


def run(bench):
    episodes = spider_episodes(bench)
    (bench.scratch / "tasks").write_text(json.dumps({episode["task_id"]: episode for episode in episodes}))
    with (
        serve(bench.scratch / "tasks", command=[sys.executable, "-m", "benchmarks.baseline"]) as baseline,
        serve("--pack", bench.spider_pack, env={"SQLDOJO_CACHE_DIR": bench.scratch / "serving"}) as server,
    ):
        uvloop.run(rate(baseline, episodes, 1))
        cold = uvloop.run(rate(server, episodes, 1))
        # They take turns, so that a slow spell of the machine hits both.
        runs = [
            (uvloop.run(rate(baseline, episodes, 2)), uvloop.run(rate(server, episodes, 6)))
            for _ in range(RUNS)
        ]
        peer, warm = map(median, zip(*runs, strict=True))
        ratios = sorted(ours / theirs for theirs, ours in runs)
        print(
            f"OpenEnv baseline: {peer:,.0f} episodes a second, {sum(resident(baseline.process.pid)):.0f} MB"
        )
        print(f"sqldojo, cold: {cold:,.0f} episodes a second, {cold / peer:.2f} x")
        print(
            f"sqldojo, warm: {warm:,.0f} episodes a second, {median(ratios):.2f} x "
            f"({ratios[0]:.2f} to {ratios[-1]:.2f}), {sum(resident(server.process.pid)):.0f} MB"
        )


async def rate(server, episodes, rounds):
    work = zip(itertools.count(time.time_ns()), episodes * rounds, strict=False)

    async def play():
        async with player(server) as client:
            for number, episode in work:
                await client.reset(episode["task_id"])
                await client.step(unlike_any_other(episode["candidate"], number))

    start = time.perf_counter()
    await asyncio.gather(*(play() for _ in range(CLIENTS)))
    return len(episodes) * rounds / (time.perf_counter() - start)
