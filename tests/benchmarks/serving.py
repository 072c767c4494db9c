"""Episodes a second, of a reset and one step, against a plain environment on OpenEnv's own server."""

import asyncio
import itertools
import json
import sys
import time

import uvloop

from benchmarks.bench import resident, unlike_any_other
from benchmarks.playing import player, spider_episodes
from harness import serve

CLIENTS = 64


def run(bench):
    episodes = spider_episodes(bench)
    (bench.scratch / "tasks").write_text(json.dumps({episode["task_id"]: episode for episode in episodes}))
    with serve(bench.scratch / "tasks", command=[sys.executable, "-m", "benchmarks.baseline"]) as server:
        uvloop.run(rate(server, episodes, 1))
        peer = uvloop.run(rate(server, episodes, 3))
        print(f"OpenEnv baseline: {peer:,.0f} episodes a second, {sum(resident(server.process.pid)):.0f} MB")
    with serve("--pack", bench.spider_pack, env={"SQLDOJO_CACHE_DIR": bench.scratch / "serving"}) as server:
        for label, rounds in (("cold", 1), ("warm", 15)):
            ours = uvloop.run(rate(server, episodes, rounds))
            size = sum(resident(server.process.pid))
            print(f"sqldojo, {label}: {ours:,.0f} episodes a second, {ours / peer:.2f} x, {size:.0f} MB")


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
