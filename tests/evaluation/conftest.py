import json
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass

import pytest

from evaluation.quiz import write_quiz
from evaluation.scripted import SETTINGS_FROM_OUTSIDE
from sqldojo import Judge
from sqldojo_adapters import cli
from sqldojo_adapters.cli import check, evaluate, importing, report, synth

endpoint = pytest.importorskip("sqldojo_adapters.evaluation.endpoint", reason="needs the eval extra")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def no_outside_settings_and_short_waits(monkeypatch):
    for name in SETTINGS_FROM_OUTSIDE:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(endpoint, "_FIRST_WAIT_SECONDS", 0.001)


@pytest.fixture
def command(dojo, monkeypatch, capsys):
    """Runs `sqldojo` in this process and on the shared workers, as starting its own takes long."""

    @asynccontextmanager
    async def running_judge(**_):
        yield dojo.dojo.kernel.judge

    monkeypatch.setattr(Judge, "open", running_judge)
    for module in (check, evaluate, importing, report, synth):
        monkeypatch.setattr(module, "run", dojo.call)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sqldojo", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def quiz(tmp_path_factory):
    return write_quiz(tmp_path_factory.mktemp("quiz"))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "episodes.db"


@pytest.fixture
def ask(command, quiz, log):
    """Evaluates the model at a scripted endpoint on the quiz. A repeated option overrides the one here."""

    def run(server, *options, pack=quiz):
        return command(
            "eval", pack, "--base-url", server.url, "--model", "m", "--log", log, "--json", *options
        )

    return run
