"""A long run with runaway queries, dropped connections and killed workers; then one greedy client."""

import asyncio
import itertools
import json
import random
import time
from collections import Counter
from contextlib import suppress

import psutil
import uvloop

from benchmarks.bench import family, percentile, resident, unlike_any_other
from benchmarks.playing import player, spider_episodes
from harness import serve

STEPS = 200_000
CLIENTS = 64
RUNAWAY_SHARE = 0.0005
DROP_SHARE = 0.005
SECONDS_BETWEEN_KILLS = 4
FAIRNESS_SECONDS = 40


def run(bench):
    episodes = spider_episodes(bench)
    graded = bench.grade(
        ({"task_id": episode["task_id"], "candidate": episode["candidate"]} for episode in episodes),
        *("--pack", bench.spider_pack),
    )
    runaways = [case["sql"] for case in bench.cases("runaway.jsonl") if case["expect"] == "limit"]
    with serve("--pack", bench.spider_pack) as server:
        uvloop.run(soak(server, graded, runaways))
        for label, sockets in (
            ("no greedy client", 0),
            ("one socket of runaways", 1),
            ("32 sockets of runaways", 32),
        ):
            uvloop.run(fairness(server, graded, runaways, sockets, label))


def vitals(server):
    processes = family(server.process.pid)
    descriptors = sum(process.num_fds() for process in processes)
    sizes = resident(server.process.pid)
    return f"server {sizes[0]:.0f} MB, all {sum(sizes):.0f} MB, {descriptors} descriptors, {len(processes)} processes"


async def soak(server, graded, runaways):
    dice, tally = random.Random(0), Counter()

    async def play(work):
        for _ in work:
            async with player(server) as client:
                for number in work:
                    line = dice.choice(graded)
                    await client.reset(line["task_id"])
                    if dice.random() < DROP_SHARE:
                        await client.socket.send(
                            json.dumps({"type": "step", "data": {"sql_query": line["candidate"]}})
                        )
                        client.socket.transport.abort()
                        tally["dropped"] += 1
                        break
                    is_runaway = dice.random() < RUNAWAY_SHARE
                    sql = dice.choice(runaways) if is_runaway else unlike_any_other(line["candidate"], number)
                    observation = await asyncio.wait_for(client.step(sql), 120)
                    tally.update(answered=1, runaway=is_runaway)
                    tally["changed verdicts"] += observation["is_correct"] != (
                        line["correct"] and not is_runaway
                    )

    async def kill_workers():
        while True:
            await asyncio.sleep(dice.uniform(0, 2 * SECONDS_BETWEEN_KILLS))
            with suppress(psutil.Error, IndexError):
                dice.choice(family(server.process.pid)[1:]).kill()
                tally["workers killed"] += 1

    for quarter in range(1, 5):
        work = itertools.takewhile(
            lambda _, end=STEPS * quarter // 4: tally["answered"] < end, itertools.count()
        )
        killer = asyncio.create_task(kill_workers())
        await asyncio.gather(*(play(work) for _ in range(CLIENTS)))
        killer.cancel()
        # Long enough for the slow lane's idle workers to retire, so that the quarters can be compared.
        await asyncio.sleep(24)
        print(f"after {tally['answered']:,} steps: {vitals(server)}")
    print(f"every step was answered; {dict(tally)}")


async def fairness(server, graded, runaways, greedy_sockets, label):
    dice, seconds, end = random.Random(1), [], time.monotonic() + FAIRNESS_SECONDS

    async def play(choose_sql, record):
        async with player(server) as client:
            while time.monotonic() < end:
                line = dice.choice(graded)
                await client.reset(line["task_id"])
                start = time.perf_counter()
                await client.step(choose_sql(line))
                record.append(time.perf_counter() - start)

    endless, greedy = itertools.cycle(runaways), []
    await asyncio.gather(
        *(
            play(lambda line: unlike_any_other(line["candidate"], len(seconds)), seconds)
            for _ in range(CLIENTS - 1)
        ),
        *(play(lambda _: next(endless), greedy) for _ in range(greedy_sockets)),
    )
    print(
        f"{label} ({len(greedy)} sent): the others' {len(seconds):,} steps took {percentile(seconds, 0.5) * 1000:.0f} ms "
        f"at the median and {percentile(seconds, 0.99) * 1000:.0f} ms at the 99th percentile"
    )
