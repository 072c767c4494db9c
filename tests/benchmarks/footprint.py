"""Start-up time and memory."""

import asyncio
import http.client
import json
import resource
import statistics
import time
from contextlib import AsyncExitStack, closing

import uvloop

from benchmarks.bench import measure, resident, unlike_any_other
from benchmarks.playing import player
from harness import Stdio, serve

EPISODES = 10_000
TASK = "sql_arena/basic_select_1"
ANSWER = "SELECT name, salary FROM employees WHERE salary > 80000"


def run(bench):
    cold = statistics.median(first_step(bench.scratch / f"first-{n}") for n in range(5))
    warm = statistics.median(first_step(bench.scratch / "first-0") for _ in range(5))
    print(f"stdio, launch to first step's reply: {cold:.2f} s cold, {warm:.2f} s warm (medians of 5)")

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 2 * EPISODES), hard))
    for label, open_episodes in (("HTTP", over_http), ("a WebSocket each", over_sockets)):
        with serve() as server:
            time.sleep(2)
            idle = sum(resident(server.process.pid))
            uvloop.run(open_episodes(server, 1))
            before = sum(resident(server.process.pid))
            added = uvloop.run(open_episodes(server, EPISODES)) - before
            print(f"server: {idle:.0f} MB idle; {EPISODES:,} open episodes over {label} add {added:.0f} MB")

    bench.grade(bench.predictions)
    for rounds in (20, 200):
        lines = (
            line | {"candidate": unlike_any_other(line["candidate"], n)}
            for n in range(rounds)
            for line in bench.predictions
        )
        seconds, total, _ = measure("grade", bench.write_lines("stream", lines))
        print(f"grade: {rounds * len(bench.predictions):,} lines in {seconds:.1f} s and {total:.0f} MB")


def first_step(cache):
    start = time.perf_counter()
    with Stdio(env={"SQLDOJO_CACHE_DIR": cache}) as stdio:
        stdio.ask({"type": "reset", "data": {"task_id": TASK}})
        assert stdio.ask({"type": "step", "data": {"sql_query": ANSWER}})["type"] == "observation"
        return time.perf_counter() - start


async def over_http(server, count):
    """Each episode has taken one step."""
    with closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as connection:

        def post(path, body):
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            return json.load(connection.getresponse())

        for _ in range(count):
            episode_id = post("/reset", {"task_id": TASK})["episode_id"]
            assert not post("/step", {"episode_id": episode_id, "action": {"sql_query": ANSWER}})["done"]
    return sum(resident(server.process.pid))


async def over_sockets(server, count):
    async with AsyncExitStack() as stack:
        for _ in range(count):
            client = await stack.enter_async_context(player(server))
            await client.reset(TASK)
            await client.step(ANSWER)
        await asyncio.sleep(0.5)
        return sum(resident(server.process.pid))
