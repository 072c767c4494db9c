"""Episodes over HTTP, and the routes that describe the environment."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from serving.players import ARENA, ARENA_ANSWER, HINT, TUTOR, TUTOR_FIX, WRONG, Gate, Http, http_client

_addresses = (f"127.0.1.{number}" for number in itertools.count(1))


@pytest.fixture
def caller(server):
    """A client at an address that has no episodes yet."""
    with http_client(server, next(_addresses)) as client:
        yield client


def reset(client, path="/reset", **options):
    return client.post(path, json={"task_id": TUTOR, **options}).raise_for_status().json()["episode_id"]


def test_without_an_id_the_callers_only_episode_is_meant(caller, http):
    for response in (caller.post("/step", json=WRONG), caller.get("/state")):
        assert (response.status_code, response.json()["reason"]) == (409, "no_episode")
    mine = reset(caller)
    reset(http)
    assert caller.post("/step", json=HINT).json()["reward"] == -0.1
    assert caller.post("/step", json={"action": TUTOR_FIX}).json()["reward"] == 0.9
    assert caller.get("/state").json()["episode_id"] == mine
    over = caller.post("/step", json=TUTOR_FIX)
    assert (over.status_code, over.json()["reason"]) == (409, "episode_over")


def test_callers_behind_one_proxy_are_told_apart(caller):
    caller.post("/reset", headers={"X-Forwarded-For": "192.0.2.1, 192.0.2.100"})
    assert caller.get("/state", headers={"X-Forwarded-For": "192.0.2.1, 192.0.2.101"}).is_success
    assert caller.get("/state", headers={"X-Forwarded-For": "192.0.2.2, 192.0.2.100"}).status_code == 409


def test_several_unfinished_episodes_need_an_id(caller):
    first, second, third = reset(caller), reset(caller), reset(caller)
    refused = caller.post("/step", json=TUTOR_FIX)
    assert refused.status_code == 409
    assert "Pass the `episode_id`" in refused.json()["detail"]
    assert caller.post("/step", json={**TUTOR_FIX, "episode_id": first}).json()["done"]
    assert caller.post("/close", params={"episode_id": second}).json()["closed"]
    assert caller.get("/state").json()["episode_id"] == third
    assert caller.get("/state", params={"episode_id": second}).status_code == 404


def test_each_pack_has_its_own_implied_episode(caller):
    reset(caller, "/sql_tutor/reset")
    arena = reset(caller, "/sql_arena/reset", task_id="basic_select_1")
    assert caller.post("/sql_tutor/step", json={**HINT, "episode_id": arena}).status_code == 404
    assert caller.post("/sql_arena/step", json=ARENA_ANSWER).json()["reward"] == 1
    assert caller.post("/sql_tutor/step", json=TUTOR_FIX).json()["reward"] == 1


def test_the_playgrounds_episodes_are_never_implied(caller):
    reset(caller, episode_id="playground-1")
    mine = reset(caller)
    assert caller.get("/state").json()["episode_id"] == mine


def test_an_id_is_refused_while_it_is_in_use(caller, http):
    reset(caller, episode_id="taken")
    refused = http.post("/reset", json={"episode_id": "taken"})
    assert (refused.status_code, refused.json()["reason"]) == (409, "id_in_use")
    assert caller.post("/step", json=TUTOR_FIX).json()["reward"] == 1
    assert reset(http, episode_id="taken") == "taken"
    assert caller.get("/state").status_code == 409


def test_reset_needs_no_body_or_content_type(caller):
    assert caller.post("/reset").json()["reward"] is None
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert caller.post("/step", content='{"sql_query": "SELECT 1"}', headers=form).status_code == 200


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "detail"),
    [
        ("POST", "/step", b"{", 422, "Invalid JSON"),
        ("POST", "/step", b"[]", 422, "must be a JSON object"),
        ("POST", "/step", b'{"action": {}, "extra": 1}', 422, "unknown field `extra`"),
        ("POST", "/step", b'{"action_type": "hint"}', 422, "Unknown action_type"),
        ("POST", "/step", b'{"sql_query": "", "episode_id": "nope"}', 404, "Unknown episode 'nope'"),
        ("POST", "/step?episode_id=a", b'{"episode_id": "b"}', 422, "different episode ids"),
        ("POST", "/step", b" " * 3 * 2**20, 413, "1,048,576 bytes"),
        ("POST", "/reset?task_id=wrong_join", b"", 422, "unknown field `task_id`"),
        ("POST", "/sql_tuter/reset", b"", 404, "Did you mean 'sql_tutor'?"),
        ("GET", "/step", b"", 405, "/openapi.json lists the routes"),
        ("GET", "/nothing", b"", 404, "/openapi.json lists the routes"),
        ("GET", "/tasks?limit=-1", b"", 422, "`$.limit`"),
        ("GET", "/tasks?difficulty=esay", b"", 404, "Did you mean 'easy'?"),
        ("GET", "/schema?rules=sql_arina", b"", 404, "Did you mean 'sql_arena'?"),
        ("GET", "/sql_arena/sql_tutor/splits", b"", 404, "not at this address"),
        ("POST", "/sql_tutor/task", b'{"split": "train", "index": 9999}', 400, "out of range"),
    ],
    ids=lambda value: str(value[:30]) if isinstance(value, bytes) else None,
)
def test_a_bad_request_is_explained_and_uses_no_step(caller, method, path, body, status, detail):
    reset(caller)
    response = caller.request(method, path, content=body)
    told = response.json()
    assert response.status_code == status
    assert detail in told["message"]
    assert (told["detail"][0]["msg"] if status == 422 else told["detail"]) == told["message"]
    assert caller.post("/step", json=TUTOR_FIX).json()["reward"] == 1


def test_steps_sent_at_once_are_taken_in_turn(caller):
    reset(caller)
    with ThreadPoolExecutor(8) as threads:
        responses = list(threads.map(lambda _: caller.post("/step", json=WRONG), range(8)))
    left = [each.json()["observation"]["steps_remaining"] for each in responses if each.is_success]
    assert sorted(left) == [0, 1, 2, 3, 4]
    assert [each.status_code for each in responses].count(409) == 3


def test_a_step_that_times_out_is_not_used(probe_server, tmp_path):
    with http_client(probe_server, next(_addresses)) as client:
        reset(client, task_id="zoo/four_legs")
        assert (
            client.post("/step", json={"action": Gate(tmp_path).action, "timeout_s": 0.05}).status_code == 504
        )
        assert client.get("/state").json()["step_count"] == 0


def test_tasks_can_be_filtered_and_paged(http, dojo):
    hard = [info.id for info in dojo.tasks("sql_arena", difficulty="hard")]
    page = http.get("/sql_arena/tasks", params={"difficulty": "hard", "offset": 1, "limit": 2}).json()
    assert ([task["id"] for task in page["tasks"]], page["total"]) == (hard[1:3], len(hard))
    assert http.get("/tasks", params={"pack": "sql_arena"}).json() == http.get("/sql_arena/tasks").json()
    assert {TUTOR, ARENA} <= {task["id"] for task in http.get("/tasks").json()["tasks"]}


@pytest.mark.parametrize("base", ["/sql_arena", "/SQL_Arena", "/sql_arena/sql_arena"])
def test_openenvs_task_routes_agree(http, dojo, base):
    def post(route, **body):
        return http.post(f"{base}/{route}", json={"split": "train", **body}).json()

    tasks = post("tasks")["tasks"]
    assert [task["id"] for task in tasks] == [info.id for info in dojo.tasks("sql_arena", split="train")]
    assert {"name": "train", "type": "train"} in http.get(f"{base}/splits").json()
    assert post("num_tasks") == {"num_tasks": len(tasks)}
    assert post("task", index=2) == {"task": tasks[2]}
    assert post("task_range", start=1, stop=3) == {"tasks": tasks[1:3]}


def test_a_pack_describes_only_itself(http):
    assert {"sql_tutor", "sql_arena"} <= set(http.get("/list_environments").json())
    assert http.get("/sql_tutor/list_environments").json() == ["sql_tutor"]
    assert http.get("/sql_tutor/metadata").json()["name"] == "sql_tutor"
    schema = http.get("/sql_tutor/schema").json()
    assert schema["action"]["properties"]["action_type"]["enum"] == ["submit_fix", "request_hint"]
    assert "broken_query" in schema["observation"]["properties"]


@pytest.mark.parametrize("path", ["/schema", "/sql_tutor/schema", "/sql_arena/schema"])
def test_action_schemas_suit_verifiers(http, path):
    """It puts a bare reply in the only required field, and takes three titles to mean MCP."""
    action = http.get(path).json()["action"]
    assert action["required"] == ["sql_query"]
    assert action["title"] not in ("Action", "CallToolAction", "ListToolsAction")


def test_a_hint_may_carry_the_field_that_the_schema_requires(http):
    player, action = Http(http), {**HINT, "sql_query": ""}
    jsonschema.validate(action, http.get("/sql_tutor/schema").json()["action"])
    player.reset(task_id=TUTOR)
    assert player.step(action)["observation"]["hints_used"] == 1


@pytest.mark.parametrize(
    ("task_id", "rules"), [(TUTOR, "sql_tutor"), (ARENA, "sql_arena"), (ARENA, "sql_explore")]
)
def test_replies_fit_the_schemas(http, task_id, rules):
    player = Http(http)
    envelopes = [
        player.reset(task_id=task_id, rules=rules),
        player.step(WRONG),
        player.step({"sql_query": "?"}),
    ]
    for schema in (http.get("/schema").json(), http.get("/schema", params={"rules": rules}).json()):
        observations = jsonschema.Draft202012Validator(schema["observation"])
        assert all(observations.is_valid(envelope["observation"]) for envelope in envelopes)
        assert not observations.is_valid({"task_id": task_id})
        assert jsonschema.Draft202012Validator(schema["state"]).is_valid(player.state())


def test_every_reference_in_the_openapi_document_resolves(probe_server):
    with http_client(probe_server) as client:
        document = client.get("/openapi.json").json()

    def references(node):
        if isinstance(node, dict) and "$ref" in node:
            yield node["$ref"]
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from references(child)

    assert {"/reset", "/step", "/state", "/health", "/tasks"} <= document["paths"].keys()
    found = set(references(document))
    assert "#/components/schemas/action" in found
    for reference in found:
        target = document
        for key in reference.split("/")[1:]:
            target = target[int(key) if isinstance(target, list) else key]
        assert isinstance(target, dict)


def test_the_root_leads_to_the_playground(http):
    assert http.get("/", follow_redirects=True).url.path == "/web"
