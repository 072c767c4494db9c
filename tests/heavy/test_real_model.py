"""`sqldojo eval` against a real model on loopback. Needs torch, transformers and the `eval` extra."""

import json
import subprocess
import threading

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from evaluation.quiz import rows
from evaluation.scripted import SETTINGS_FROM_OUTSIDE, completion, endpoint
from harness import SQLDOJO

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TASKS = 3


@pytest.fixture
def served():
    """The model behind a chat endpoint, decoding greedily on one thread."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    one_at_a_time = threading.Lock()
    said = []

    def generate(request):
        with one_at_a_time, torch.inference_mode():
            torch.set_num_threads(1)
            prompt = tokenizer.apply_chat_template(
                request.body["messages"], add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
            output = model.generate(**prompt, max_new_tokens=request.body["max_tokens"], do_sample=False)
            tokens = output[0, prompt["input_ids"].shape[1] :]
            said.append(text := tokenizer.decode(tokens, skip_special_tokens=True))
            return completion(text, "stop" if tokens[-1] == tokenizer.eos_token_id else "length")

    with endpoint(generate) as server:
        yield server.url, said


def test_a_real_model_is_scored_and_its_log_replays(served, tmp_path, monkeypatch):
    def sqldojo(*arguments):
        done = subprocess.run([*SQLDOJO, *map(str, arguments)], capture_output=True, text=True, timeout=3600)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for name in SETTINGS_FROM_OUTSIDE:
        monkeypatch.delenv(name)
    (url, said), log = served, tmp_path / "episodes.db"
    model = ["--base-url", url, "--model", MODEL, "--temperature", 0, "--max-tokens", 48, "--timeout", 900]
    tasks = ["--difficulty", "easy", "--limit", TASKS, "--concurrency", 1, "--workers", 1]
    print(sqldojo("eval", "sql_arena", *model, *tasks, "--log", log))

    report = json.loads(sqldojo("report", log, "--json"))
    assert (report["episodes"], report["errors"]) == (TASKS, 0)
    plays = [json.loads(play) for (play,) in rows(log, "SELECT play FROM episodes ORDER BY number")]
    assert [m["content"] for play in plays for m in play["messages"] if m["role"] == "assistant"] == said
    assert any("select" in step["sql"].lower() for play in plays for step in play["steps"])
    assert json.loads(sqldojo("report", log, "--replay", "--json"))["episodes"] == TASKS
