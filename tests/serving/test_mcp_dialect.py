"""OpenEnv's JSON-RPC on /mcp. test_openenv_client.py plays it with the real client."""

import json
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed

from serving.players import ARENA, ARENA_ANSWER, TUTOR, TUTOR_FIX, eventually, http_client, open_socket


def request(method, **params):
    return {"jsonrpc": "2.0", "id": "r1", "method": method, "params": params}


def call(client, method, path="/mcp", **params):
    response = client.post(path, json=request(method, **params)).raise_for_status().json()
    assert (response["jsonrpc"], response["id"]) == ("2.0", "r1")
    return response.get("result") or response["error"]


def tool_names(listing):
    return [tool["name"] for tool in listing["tools"]]


def test_a_session_plays_over_post_alone(http):
    session = call(http, "openenv/session/create")
    assert "Reset to start one" in call(http, "tools/call", name="request_hint", **session)["message"]
    call(http, "sqldojo/reset", task_id=TUTOR, **session)
    assert tool_names(call(http, "tools/list", **session)) == ["submit_fix", "request_hint"]
    for wrong, detail in [
        ({"name": "submit_fx"}, "Did you mean 'submit_fix'?"),
        ({"name": "submit_fix"}, "sql_query"),
    ]:
        error = call(http, "tools/call", **wrong, **session)
        assert error["code"] == -32602 and detail in error["message"]
    result = call(http, "tools/call", name="submit_fix", arguments=TUTOR_FIX, **session)
    assert (result["data"]["reward"], result["data"]["done"]) == (1, True)
    assert json.loads(result["content"][0]["text"]) == result["data"]
    assert call(http, "openenv/session/close", **session) == {**session, "closed": True}
    assert call(http, "tools/list", **session)["code"] == -32602


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"{", -32700),
        (b"{}", -32600),
        (b"[]", -32600),
        (b" " * (2**20 + 1), -32600),
        (json.dumps(request("initialize")), -32601),
        (json.dumps(request("tools/call")), -32602),
        (json.dumps(request("sqldojo/reset")), -32602),
    ],
    ids=range(7),
)
def test_errors_come_with_status_200(http, body, code):
    response = http.post("/mcp", content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (200, code)


def test_a_strangers_rules_get_tools_for_free(probe_server):
    with http_client(probe_server) as client:
        listing = call(client, "tools/list", "/zoo/mcp")
    assert tool_names(listing) == ["submit", "wait", "talk", "shout", "crash"]
    talk = listing["tools"][2]
    assert talk["description"].startswith("Answer with this many characters")
    assert talk["inputSchema"]["properties"] == {"size": {"type": "integer"}}


def test_a_socket_is_its_own_session(server):
    submit = request("tools/call", name="submit_query", arguments=ARENA_ANSWER)
    with open_socket(server, "/mcp") as socket:
        socket.ask(request("sqldojo/reset", task_id=ARENA))
        assert socket.ask(submit)["result"]["data"]["reward"] == 1
    with open_socket(server) as socket:
        socket.ask({"type": "reset", "data": {"task_id": ARENA}})
        assert socket.ask({"type": "mcp", "data": submit})["data"]["result"]["data"]["reward"] == 1


def test_a_session_takes_one_socket_at_a_time_and_outlives_it(server, http):
    session = call(http, "openenv/session/create")
    path = f"/ws?session_id={session['session_id']}"

    def steps_taken():
        with open_socket(server, path) as socket, suppress(ConnectionClosed):
            return socket.ask({"type": "state"})["data"].get("step_count")

    with open_socket(server, path) as socket:
        socket.ask({"type": "reset", "data": {"task_id": TUTOR}})
        with open_socket(server, path) as second:
            assert second.receive()["data"]["code"] == "SESSION_ERROR"
    call(http, "tools/call", name="request_hint", **session)
    assert eventually(steps_taken) == 1
