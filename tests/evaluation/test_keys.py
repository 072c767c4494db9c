"""Where keys go. `Address` makes the decision without any connection."""

import json

import pytest

from evaluation.quiz import asked_age, knows_all, right, rows
from evaluation.scripted import Answer, endpoint
from sqldojo import InvalidRequest
from sqldojo_adapters.evaluation.address import Address

KEYS = {"OPENAI_API_KEY": "sk-open/ai+0123456789", "HF_TOKEN": "hf_0123456789face"}


@pytest.mark.parametrize(
    "url",
    [
        "https://router.huggingface.co/v1",
        "https://huggingface.co/v1",
        "HTTPS://Router.HuggingFace.co:443/v1/",
        "https://x1.us-east-1.aws.endpoints.huggingface.cloud/v1",
    ],
)
def test_hugging_face_gets_its_token(url):
    assert Address(url, KEYS).key == KEYS["HF_TOKEN"]
    assert Address(url, {"OPENAI_API_KEY": "only"}).key == "only"


@pytest.mark.parametrize(
    "url",
    [
        "http://router.huggingface.co/v1",
        "https://api.openai.com/v1",
        "http://127.0.0.1:8000/v1",
        "https://someone.hf.space/v1",
        "https://nothuggingface.co/v1",
        "https://huggingface.com/v1",
        "https://huggingface.co.example.com/v1",
        "https://huggingface.co@example.com/v1",
        "https://huggingface.co:443@example.com/v1",
        "https://example.com/huggingface.co",
        "https://example.com?.huggingface.co",
        "https://example.com#@huggingface.co",
        "https://example.com%2f.huggingface.co/v1",
        "https://hugg\u0131ngface.co/v1",
    ],
)
def test_no_other_host_gets_the_token(url):
    assert Address(url, KEYS).key == KEYS["OPENAI_API_KEY"]
    assert Address(url, {"HF_TOKEN": KEYS["HF_TOKEN"]}).key == ""


@pytest.mark.parametrize(
    "url",
    [
        "localhost:8000",
        "ftp://example.com",
        "http://",
        "http://h:port",
        "https://example.com\\.huggingface.co",
    ],
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(InvalidRequest, match="must look like"):
        Address(url, KEYS)


def test_a_key_is_trimmed_and_a_broken_one_is_refused_unshown():
    assert Address("http://127.0.0.1/v1", {"OPENAI_API_KEY": " sk-1234\r\n"}).key == "sk-1234"
    with pytest.raises(InvalidRequest, match="OPENAI_API_KEY holds") as caught:
        Address("http://127.0.0.1/v1", {"OPENAI_API_KEY": "sk-1234\nmore"})
    assert "1234" not in str(caught.value)


def test_a_placeholder_key_does_not_spoil_a_query():
    query = "SELECT password FROM users"
    assert Address("http://127.0.0.1/v1", {"OPENAI_API_KEY": "password"}).redact_reply(query) == query


def test_the_token_does_not_go_to_a_local_server(ask, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", KEYS["HF_TOKEN"])
    with endpoint(knows_all) as server:
        assert ask(server).json["solved"] == 4
    assert KEYS["HF_TOKEN"] not in repr(server.requests)


def test_a_redirect_to_another_origin_drops_the_key(ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEYS["OPENAI_API_KEY"])
    with endpoint(knows_all) as second:
        onward = Answer(307, headers={"Location": f"{second.url}/chat/completions"})
        with endpoint(lambda request: onward) as first:
            assert ask(first).json["solved"] == 4
    assert first.requests[0].headers["authorization"] == f"Bearer {KEYS['OPENAI_API_KEY']}"
    assert "0123456789" not in repr(second.requests)


@pytest.mark.parametrize("login", ["", "me:pass-0123456789@"])
def test_no_key_reaches_the_log_or_the_terminal_even_if_the_server_quotes_it(ask, log, monkeypatch, login):
    def quotes_everything(request):
        credentials = request.headers["authorization"]
        seen = json.dumps([credentials, request.path, request.body["routing"]]).replace("/", "\\/")
        age = asked_age(request)
        return Answer({1: 500, 2: 400, 3: 200}[age], seen) if age < 4 else f"{credentials}\n\n{right(age)}"

    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)
    with endpoint(quotes_everything) as server:
        server.url = server.url.replace("//", f"//{login}") + "?code=query-0123456789"
        done = ask(server, "--retries", 1, "--extra-body", '{"routing": [{"api_key": "body-0123456789"}]}')
    assert (done.json["errors"], done.json["solved"]) == (3, 1)
    assert server.requests[0].path == "/v1/chat/completions?code=query-0123456789"
    assert all(
        error.count("[hidden]") == 3 for (error,) in rows(log, "SELECT error FROM episodes WHERE error > ''")
    )
    written = done.out + done.err + "".join(path.read_text("latin-1") for path in log.parent.iterdir())
    assert "0123456789" not in written
    assert server.requests[0].headers["authorization"].split()[1] not in written
