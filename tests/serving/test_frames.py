"""Frames that are wrong, on the socket and on stdio."""

import json

import pytest
from websockets.exceptions import ConnectionClosed

from serving.players import TUTOR, TUTOR_FIX, Frames, Refused, open_socket, socket_player, wins

MEBIBYTE = 2**20


def nested(levels):
    return b'{"type": "step", "data": {"metadata": ' + b"[" * levels + b"]" * levels + b"}}"


BAD_FRAMES = {
    "not JSON": (b"reset please", "INVALID_JSON", "Invalid JSON"),
    "cut short": (b'{"type": "step", "data": {', "INVALID_JSON", "truncated"),
    "not UTF-8": (b'{"type": "\xff"}', "INVALID_JSON", "UTF-8"),
    "half an emoji": ({"type": "step", "data": {"sql_query": "\ud83d"}}, "INVALID_JSON", "lone surrogate"),
    "an array": ([{"type": "state"}], "VALIDATION_ERROR", "Expected `object`, got `array`"),
    "no type": ({}, "VALIDATION_ERROR", "missing required field `type`"),
    "unknown type": ({"type": "stpe"}, "UNKNOWN_TYPE", "Did you mean 'step'?"),
    "unknown field": ({"type": "step", "action": {}}, "VALIDATION_ERROR", "unknown field `action`"),
    "no data": ({"type": "step"}, "VALIDATION_ERROR", "needs `data`"),
    "text as data": ({"type": "step", "data": "SELECT 1"}, "VALIDATION_ERROR", "`$.data`"),
    "data on state": ({"type": "state", "data": {"a": 1}}, "VALIDATION_ERROR", "takes no `data`"),
    "nested": (nested(70), "VALIDATION_ERROR", "limit of 64 levels"),
    "nested past the stack": (nested(200_000), "VALIDATION_ERROR", "limit of 64 levels"),
    "oversized": (
        {"type": "step", "data": {"sql_query": "x" * 2 * MEBIBYTE}},
        "VALIDATION_ERROR",
        "limit of 1,048,576 bytes",
    ),
}


@pytest.fixture(params=["socket", "stdio"])
def line(request, server, stdio):
    with open_socket(server) as socket:
        yield socket if request.param == "socket" else stdio


@pytest.mark.parametrize("name", BAD_FRAMES)
def test_a_bad_frame_is_explained_and_uses_no_step(line, name):
    frame, code, detail = BAD_FRAMES[name]
    player = Frames(line)
    player.reset(task_id=TUTOR)
    reply = line.ask(frame)
    assert (reply["type"], reply["data"]["code"]) == ("error", code)
    assert detail in reply["data"]["message"]
    assert player.step(TUTOR_FIX)["reward"] == 1


def test_a_frame_at_the_limits_is_read(line):
    Frames(line).reset(task_id=TUTOR)
    deep = json.loads("[" * 60 + "]" * 60)
    frame = json.dumps({"type": "step", "data": {**TUTOR_FIX, "metadata": {"deep": deep, "pad": "PAD"}}})
    frame = frame.replace("PAD", "{" * (MEBIBYTE - len(frame) + 3)).encode()
    assert len(frame) == MEBIBYTE
    assert line.ask(frame)["data"]["reward"] == 1


def test_frames_sent_together_are_answered_in_order(line):
    hint = {"type": "step", "data": {"action_type": "request_hint"}}
    line.send({"type": "reset", "data": {"task_id": TUTOR}}, hint, b"?", {"type": "step", "data": TUTOR_FIX})
    line.send({"type": "state"})
    replies = [line.receive() for _ in range(5)]
    assert [reply["type"] for reply in replies] == [
        "observation",
        "observation",
        "error",
        "observation",
        "state",
    ]
    assert replies[-1]["data"]["score"] == 0.9


def test_a_socket_lives_on_after_a_step_before_reset(server):
    with socket_player(server) as player:
        for call in (lambda: player.step(TUTOR_FIX), player.state):
            with pytest.raises(Refused, match="Reset to start one"):
                call()
        assert wins(player)


def test_sockets_may_use_the_same_episode_id(server):
    with socket_player(server) as one, socket_player(server) as other:
        one.reset(task_id=TUTOR, episode_id="same")
        other.reset(task_id=TUTOR, episode_id="same")
        assert one.step(TUTOR_FIX)["done"]
        assert other.state()["step_count"] == 0


@pytest.mark.parametrize(
    ("frame", "code"), [({"type": "close"}, 1000), (b" " * (16 * MEBIBYTE + 1), 1009)], ids=["close", "huge"]
)
def test_what_closes_a_socket(server, frame, code):
    with open_socket(server) as socket:
        with pytest.raises(ConnectionClosed):
            socket.ask(frame)
        # A socket that is closed while its client still writes can be reset before the code arrives.
        assert socket.connection.close_code in ({code} if code == 1000 else {code, 1006})


def test_a_packs_socket_plays_only_that_pack(server):
    with socket_player(server, "/sql_arena/ws") as player:
        assert all(
            player.reset(seed=seed)["observation"]["task_id"][:10] == "sql_arena/" for seed in range(9)
        )
        with pytest.raises(Refused, match="not in the pack 'sql_arena'"):
            player.reset(task_id=TUTOR)
        with pytest.raises(Refused, match="plays only the pack 'sql_arena'"):
            player.reset(pack="sql_tutor")
    with open_socket(server, "/sql_arina/ws") as socket:
        assert "Did you mean 'sql_arena'?" in socket.receive()["data"]["message"]


@pytest.mark.parametrize(
    ("task_id", "action", "reason", "detail"),
    [
        ("zoo/broken", {"sql_query": "SELECT 1"}, "grading_failed", "wings"),
        ("zoo/four_legs", {"action_type": "crash"}, "internal", "The rules 'probe' failed"),
    ],
)
def test_a_failure_of_ours_is_an_error_and_never_a_reward(probe_server, task_id, action, reason, detail):
    with socket_player(probe_server) as player:
        player.reset(task_id=task_id)
        with pytest.raises(Refused, match=detail) as refused:
            player.step(action)
        assert refused.value.reason == reason
        assert player.state()["step_count"] == 0
