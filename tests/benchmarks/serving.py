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
RUNS = 9


def run(bench):
    episodes = spider_episodes(bench)
    (bench.scratch / "tasks").write_text(json.dumps({episode["task_id"]: episode for episode in episodes}))
    with serve("--pack", bench.spider_pack, env={"SQLDOJO_CACHE_DIR": bench.scratch / "serving"}) as server:
        cold = uvloop.run(rate(server, episodes, 1))
        # They take turns, so that a slow spell of the machine hits both.
        runs = [(*baseline(bench, episodes), uvloop.run(rate(server, episodes, 6))) for _ in range(RUNS)]
        size = sum(resident(server.process.pid))
    peer, peer_size, warm = map(median, zip(*runs, strict=True))
    ratios = sorted(ours / theirs for theirs, _, ours in runs)
    print(f"OpenEnv baseline: {peer:,.0f} episodes a second, {peer_size:.0f} MB")
    print(f"sqldojo, cold: {cold:,.0f} episodes a second, {cold / peer:.2f} x")
    print(
        f"sqldojo, warm: {warm:,.0f} episodes a second, {median(ratios):.2f} x "
        f"({ratios[0]:.2f} to {ratios[-1]:.2f}), {size:.0f} MB"
    )


def baseline(bench, episodes):
    """Its rate and megabytes. The rate differs by a fifth between processes, so each run has a new one."""
    with serve(bench.scratch / "tasks", command=[sys.executable, "-m", "benchmarks.baseline"]) as server:
        uvloop.run(rate(server, episodes, 1))
        return uvloop.run(rate(server, episodes, 2)), sum(resident(server.process.pid))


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
