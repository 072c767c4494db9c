"""Seeded damage to valid messages. No adapter may crash, hang, or blame itself."""

import copy
import json
import random
from collections import Counter
from importlib.util import find_spec

import pytest

from harness import Stdio
from serving.players import (
    HINT,
    TUTOR,
    TUTOR_FIX,
    WRONG,
    Frames,
    Http,
    http_client,
    open_socket,
    socket_player,
    wins,
)
from sqldojo import EpisodeOver, InvalidRequest

ODD_VALUES = [
    *(None, True, 0, -1, 2**63, 10**40, 1.5, 1e308, float("nan"), float("inf")),
    *("", " ", "\0", "\ud800", "😀", "../..", "a/b/c", "/", "%s {0}", "x" * 300, "y" * 30_000),
    *([], [[]], [None, 1], {}, {"": {}}, {"type": "step"}, {"\udc00": 1}),
    *("reset", "step", "state", "mcp", "call_tool", "list_tools", "submit_fix", "tools/call", "sql_arena"),
]
KEYS = ["type", "data", "id", "episode_id", "action", "action_type", "session_id", "seed", "metadata", ""]
RESET = {"task_id": TUTOR, "pack": "sql_tutor", "rules": "sql_tutor", "difficulty": "easy", "seed": 1}
ACTIONS = [WRONG, HINT, {"action_type": "submit_fix", **TUTOR_FIX, "metadata": {}}]
CALLS = [
    {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    for method, params in [
        ("tools/list", {}),
        ("tools/call", {"name": "submit_fix", "arguments": WRONG}),
        ("sqldojo/reset", RESET),
        ("openenv/session/close", {"session_id": "none"}),
    ]
]
FRAMES = [
    {"type": "reset", "data": RESET},
    {"type": "state"},
    {"type": "step", "data": {"type": "call_tool", "tool_name": "submit_fix", "arguments": WRONG}},
    *({"type": "step", "data": action} for action in ACTIONS),
    *({"type": "mcp", "data": call} for call in CALLS),
]
OUR_FAULTS = {"internal", "grading_failed"}


def reshaped(rng, value):
    """`value` with one of its parts replaced, removed or added."""
    if not isinstance(value, dict) or rng.random() < 0.05:
        return copy.deepcopy(rng.choice(ODD_VALUES))
    key = rng.choice(list(value) if value and rng.random() < 0.75 else KEYS)
    if key in value and rng.random() < 0.2:
        return {other: value[other] for other in value if other != key}
    return {**value, key: reshaped(rng, value.get(key))}


def damaged(rng, value):
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        value = reshaped(rng, value)
    text = json.dumps(value).encode()
    if rng.random() < 0.25:
        start = rng.randrange(len(text))
        filler = rng.choice([b"", b"\\", b'"', b"[" * 5000, rng.randbytes(3), text[:start]])
        text = text[:start] + filler + text[start + rng.choice([0, 1, 5, len(text)]) :]
    return text.replace(b"\n", b" ").strip() or b"?"


def outcomes(line, rng, valid, count):
    seen = Counter()
    for _ in range(count):
        message = damaged(rng, rng.choice(valid))
        reply = line.ask(message)
        body = reply["data"] if reply.get("type") == "mcp" else reply
        if "jsonrpc" in body:
            outcome = body["error"]["data"]["reason"] if "error" in body else "answered"
        else:
            outcome = body["data"]["reason"] if body["type"] == "error" else "answered"
        assert outcome not in OUR_FAULTS, (message[:500], reply)
        seen[outcome] += 1
    return seen


def test_the_socket(server):
    with socket_player(server) as bystander, open_socket(server) as socket:
        bystander.reset(task_id=TUTOR)
        seen = outcomes(socket, random.Random(1), FRAMES, 600)
        assert {"answered", "invalid", "invalid_json", "unknown_type", "not_found"} <= seen.keys()
        assert wins(Frames(socket))
        assert bystander.step(TUTOR_FIX)["reward"] == 1


def test_the_mcp_socket(server):
    with open_socket(server, "/mcp") as socket:
        assert {"answered", "invalid", "invalid_json"} <= outcomes(
            socket, random.Random(2), CALLS, 300
        ).keys()
        assert socket.ask(CALLS[0])["result"]["tools"]


def test_stdio(stdio):
    tagged = [{**frame, "id": 7, "episode_id": "generated"} for frame in FRAMES]
    seen = outcomes(stdio, random.Random(3), FRAMES + tagged, 600)
    assert {"answered", "invalid", "invalid_json", "unknown_type", "not_found"} <= seen.keys()
    assert wins(Frames(stdio))


@pytest.mark.skipif(not find_spec("mcp"), reason="needs the mcp extra")
def test_mcp_on_stdio():
    def message(method, request_id=1, **params):
        return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}

    def result_of(method, **params):
        """The SDK leaves some damaged messages unanswered, so replies are matched by id."""
        stdio.send(message(method, "wanted", **params))
        return next(reply for reply in iter(stdio.receive, None) if reply.get("id") == "wanted")["result"]

    rng = random.Random(7)
    valid = [message("tools/call", name="reset", arguments={"task_id": TUTOR}), *CALLS[:2]]
    with Stdio("--workers", 1, subcommand="mcp") as stdio:
        client = {"name": "test", "version": "1"}
        result_of("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        stdio.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        stdio.send(*(damaged(rng, rng.choice(valid)) for _ in range(150)))
        started = result_of("tools/call", name="reset", arguments={"task_id": TUTOR})["structuredContent"]
        fix = {**TUTOR_FIX, "episode_id": started["episode_id"]}
        assert result_of("tools/call", name="submit_fix", arguments=fix)["structuredContent"]["reward"] == 1


def test_http(server):
    rng, statuses = random.Random(4), Counter()
    requests = [
        ("/reset", {**RESET, "episode_id": "generated"}),
        ("/close", {"episode_id": "generated"}),
        *(("/step", {"action": action, "episode_id": "generated", "timeout_s": 600}) for action in ACTIONS),
        *(("/sql_tutor/step", action) for action in ACTIONS),
        *(("/mcp", call) for call in CALLS),
        ("/sql_tutor/tasks", {"split": "train"}),
        ("/sql_tutor/task", {"split": "train", "index": 0}),
        ("/sql_tutor/task_range", {"split": "train", "start": 0, "stop": 2}),
    ]
    with http_client(server, "127.0.0.9") as client:
        for _ in range(400):
            path, valid = rng.choice(requests)
            response = client.post(path, content=(body := damaged(rng, valid)))
            told = response.json()
            reason = told["error"]["data"]["reason"] if "error" in told else told.get("reason")
            assert response.status_code < 500 and reason not in OUR_FAULTS, (path, body[:500], told)
            statuses[response.status_code] += 1
        assert {200, 404, 409, 422} <= statuses.keys()
        assert wins(Http(client))


@pytest.mark.parametrize("seed", [5, 6])
def test_in_process(dojo, seed):
    rng, seen = random.Random(seed), Counter()
    for _ in range(150):
        options, episode = reshaped(rng, RESET), dojo.reset(TUTOR)
        if isinstance(options, dict):
            try:
                episode = dojo.reset(**options)
            except InvalidRequest:
                seen["bad reset"] += 1
        try:
            episode.step(reshaped(rng, rng.choice(ACTIONS)))
            seen["answered"] += 1
        except (InvalidRequest, EpisodeOver):
            seen["bad step"] += 1
            assert episode.state.step_count == 0
    assert len(seen) == 3
