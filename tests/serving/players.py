"""One way to play through each adapter, and the tasks and queries that the tests share."""

import json
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import msgspec
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from harness import PATIENCE
from sqldojo import SqldojoError

TUTOR_TASKS = [
    f"sql_tutor/{name}"
    for name in ("wrong_aggregate", "wrong_join", "off_by_one_filter", "missing_having", "wrong_order_limit")
]
ARENA_TASKS = [
    f"sql_arena/{tier}_{number}"
    for tier in ("basic_select", "join_aggregate", "complex_analysis")
    for number in (1, 2, 3)
]
TUTOR, ARENA = TUTOR_TASKS[0], ARENA_TASKS[0]
TUTOR_FIX = {
    "sql_query": "SELECT customer_id, SUM(amount) AS total_amount FROM orders "
    "WHERE status = 'completed' GROUP BY customer_id ORDER BY customer_id;"
}
ARENA_ANSWER = {"sql_query": "SELECT name, salary FROM employees WHERE salary > 80000 ORDER BY 2 DESC, 1"}
HINT = {"action_type": "request_hint"}
WRONG = {"sql_query": "SELECT 'nothing like it'"}
RUNAWAY = {
    "sql_query": "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r) SELECT count(*) FROM r"
}


class Refused(Exception):
    def __init__(self, message, reason=None):
        super().__init__(message)
        self.reason = reason


class InProcess:
    def __init__(self, dojo):
        self._dojo = dojo

    def reset(self, **options):
        self._episode = self._call(lambda: self._dojo.reset(**options))
        return self._envelope(self._episode.episode.result)

    def step(self, action):
        return self._envelope(self._call(lambda: self._episode.step(action)))

    def state(self):
        return msgspec.to_builtins(self._episode.state)

    def _envelope(self, result):
        return json.loads(msgspec.json.encode(result)) | {"episode_id": self._episode.id}

    def _call(self, function):
        try:
            return function()
        except SqldojoError as error:
            raise Refused(str(error)) from None


class Frames:
    """Plays over anything with `ask`: a `Socket` or a `Stdio`."""

    def __init__(self, line):
        self.line = line

    def reset(self, **options):
        return self._ask({"type": "reset", "data": options})

    def step(self, action):
        return self._ask({"type": "step", "data": action})

    def state(self):
        return self._ask({"type": "state"})

    def _ask(self, frame):
        reply = self.line.ask(frame)
        if reply["type"] == "error":
            raise Refused(reply["data"]["message"], reply["data"]["reason"])
        return reply["data"]


class Http:
    def __init__(self, client):
        self._client = client

    def reset(self, **options):
        envelope = self._read(self._client.post("/reset", json=options))
        self._id = {"episode_id": envelope["episode_id"]}
        return envelope

    def step(self, action):
        return self._read(self._client.post("/step", json={"action": action, **self._id}))

    def state(self):
        return self._read(self._client.get("/state", params=self._id))

    def _read(self, response):
        body = response.json()
        if response.is_error:
            raise Refused(body["message"], body["reason"])
        return body


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def send(self, *frames):
        """Each frame is text or bytes, sent as they are, or a value to send as JSON."""
        for frame in frames:
            self.connection.send(frame if isinstance(frame, str | bytes) else json.dumps(frame))

    def receive(self, timeout=PATIENCE):
        return json.loads(self.connection.recv(timeout))

    def ask(self, frame):
        self.send(frame)
        return self.receive()


@contextmanager
def open_socket(server, path="/ws", **options):
    defaults = {"proxy": None, "open_timeout": PATIENCE, "ping_interval": None, "max_size": None}
    with connect(server.ws_url + path, **defaults | options) as connection:
        yield Socket(connection)


@contextmanager
def socket_player(server, path="/ws", **options):
    with open_socket(server, path, **options) as socket:
        yield Frames(socket)


def http_client(server, address=None, **options):
    """`address` is the loopback address to call from, which makes it another caller."""
    transport = httpx.HTTPTransport(local_address=address, verify=False)
    return httpx.Client(
        base_url=server.url, timeout=PATIENCE, transport=transport, trust_env=False, **options
    )


def wins(player):
    player.reset(task_id=TUTOR)
    return player.step(TUTOR_FIX)["reward"] == 1


def metrics(server):
    """Samples by name, with their label values after it, as in `sqldojo_errors_total:invalid`."""
    with http_client(server) as client:
        families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        ":".join([sample.name, *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.02)
    return value


class Gate:
    """Holds a step of the probe rules until `open`."""

    def __init__(self, folder):
        self._folder = Path(folder)
        self._folder.mkdir(exist_ok=True)
        self.action = {"action_type": "wait", "folder": str(folder)}

    def wait_for_step(self):
        eventually((self._folder / "started").exists)

    def open(self):
        (self._folder / "go").touch()
