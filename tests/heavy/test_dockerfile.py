"""Carries out the Dockerfile's instructions in an empty folder, since a Docker engine may not be at hand."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import serve
from serving.players import ARENA, ARENA_ANSWER, Http, http_client, socket_player, wins

ROOT = Path(__file__).parents[2]
INSTRUCTIONS = re.findall(r"^([A-Z]+) (.*)$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


def test_the_dockerfiles_commands_install_and_serve(tmp_path):
    last = dict(INSTRUCTIONS)
    assert (last["USER"], last["EXPOSE"]) == ("1000", "7860")
    environment = {"PATH": os.pathsep.join([str(Path(sys.executable).resolve().parent), os.defpath])}
    # What comes before WORKDIR makes the user, which only the image needs.
    for name, text in INSTRUCTIONS[INSTRUCTIONS.index(("WORKDIR", last["WORKDIR"])) :]:
        if name == "COPY":
            *sources, target = [word for word in text.split() if not word.startswith("--")]
            (tmp_path / target).mkdir(parents=True, exist_ok=True)
            for source in (ROOT / source for source in sources):
                if source.is_dir():
                    shutil.copytree(source, tmp_path / target, dirs_exist_ok=True)
                else:
                    shutil.copy(source, tmp_path / target)
        elif name == "RUN":
            subprocess.run(text, shell=True, cwd=tmp_path, env=os.environ | environment, check=True)
        elif name == "ENV":
            text = text.replace(last["WORKDIR"], str(tmp_path)).replace("$PATH", environment["PATH"])
            environment |= dict(setting.split("=", 1) for setting in text.split())
    shutil.rmtree(tmp_path / "source")

    command = json.loads(last["CMD"])
    assert command[-4:] == ["--host", "0.0.0.0", "--port", "7860"]
    assert shutil.which(command[0], path=environment["PATH"]) == str(tmp_path / "venv/bin/sqldojo")
    # A test keeps to loopback and to a free port. An empty cache folder stands for the default one.
    environment |= {"SQLDOJO_CACHE_DIR": "", "XDG_CACHE_HOME": "", "PYTHONPATH": ""}
    with serve(command=[*command[:-4], "--port", "0"], env=environment, cwd=tmp_path) as server:
        check = json.loads(
            last["HEALTHCHECK"].removeprefix("CMD").replace("http://127.0.0.1:7860", server.url)
        )
        subprocess.run(check, env=environment, check=True)
        with socket_player(server) as player, http_client(server) as client:
            assert wins(player)
            (over_http := Http(client)).reset(task_id=ARENA)
            assert over_http.step(ARENA_ANSWER)["reward"] == 1
            assert client.get("/web").is_success
    assert server.process.returncode == 0
