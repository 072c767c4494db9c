"""A light WebSocket client for load."""

import json
from contextlib import asynccontextmanager

from websockets.asyncio.client import connect

from benchmarks.bench import sqldojo


def spider_episodes(bench):
    """Each DAIL-SQL answer with the id of its task in the imported pack."""
    ids = [json.loads(line)["id"] for line in sqldojo("list", bench.spider_pack, "--json").splitlines()]
    return [line | {"task_id": task_id} for line, task_id in zip(bench.predictions, ids * 2, strict=True)]


@asynccontextmanager
async def player(server, **options):
    async with connect(
        f"{server.ws_url}/ws", compression=None, ping_interval=None, open_timeout=120, proxy=None, **options
    ) as socket:
        yield Player(socket)


class Player:
    def __init__(self, socket):
        self.socket = socket

    async def reset(self, task_id):
        return await self._ask("reset", {"task_id": task_id})

    async def step(self, sql):
        return await self._ask("step", {"sql_query": sql})

    async def _ask(self, kind, data):
        await self.socket.send(json.dumps({"type": kind, "data": data}))
        reply = json.loads(await self.socket.recv())
        if reply["type"] != "observation":
            raise RuntimeError(reply)
        return reply["data"]["observation"]
