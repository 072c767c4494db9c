"""The ASGI app, run by uvicorn and inside another app."""

import socket
import sys
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route

from harness import PATIENCE, Server, serve
from serving import probe_plugin
from serving.players import Gate, Http, eventually, http_client, socket_player, wins
from sqldojo_adapters.server import create_app


@contextmanager
def in_thread(app, path=""):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = uvicorn.Server(uvicorn.Config(app, log_config=None, loop="asyncio", ws="websockets-sansio"))
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            eventually(lambda: running.started)
            yield Server(f"http://127.0.0.1:{listener.getsockname()[1]}{path}", None, None)
        finally:
            running.should_exit = True
            thread.join(PATIENCE)


def test_uvicorn_starts_the_app_by_name():
    command = [sys.executable, "-m", "uvicorn", "sqldojo_adapters.server:app", "--port", "0"]
    with serve(command=command) as server, socket_player(server) as player, http_client(server) as client:
        assert wins(player)
        assert wins(Http(client))
        server.process.terminate()
        server.process.wait(PATIENCE)
        assert "Application shutdown complete" in server.output()


@pytest.mark.parametrize("shares_lifespan", [True, False])
def test_it_can_be_mounted(shares_lifespan):
    dojo = create_app(workers=1, token="s3cret")
    outer = Starlette(
        routes=[Route("/", PlainTextResponse("outer")), Mount("/envs/sql", dojo)],
        lifespan=dojo.lifespan if shares_lifespan else None,
    )
    bearer = {"Authorization": "Bearer s3cret"}
    with in_thread(outer, "/envs/sql") as server:
        with http_client(server) as client:
            assert client.get("/health").is_success
            assert client.get("/", follow_redirects=True).url.path == "/envs/sql/web"
            assert client.post("/reset").status_code == 401
            assert client.get(server.url.removesuffix("envs/sql")).text == "outer"
            client.headers.update(bearer)
            assert wins(Http(client))
        with socket_player(server, "/sql_tutor/ws", additional_headers=bearer) as player:
            assert wins(player)
        judge = dojo.host.dojo.kernel.judge
        assert judge.status().process_ids
    assert not judge.status().process_ids


def test_requests_past_the_bound_are_refused_at_once(tmp_path):
    gate = Gate(tmp_path)
    with (
        in_thread(create_app(workers=1, plugins=[probe_plugin], max_requests=1)) as server,
        http_client(server) as client,
    ):
        player = Http(client)
        player.reset(task_id="zoo/four_legs")
        held = threading.Thread(target=player.step, args=[gate.action])
        held.start()
        try:
            gate.wait_for_step()
            refused = client.post("/reset")
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            assert client.get("/health").is_success
        finally:
            gate.open()
            held.join(PATIENCE)
        assert eventually(lambda: client.post("/reset").is_success)
