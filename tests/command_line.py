"""Runs `sqldojo` commands as a user does."""

import json
import os
import subprocess

from harness import PATIENCE, SQLDOJO


def sqldojo(*arguments, stdin="", status=0, site=None, cwd=None, env=None, command=SQLDOJO):
    """The finished process, whose exit status is checked. `site` is a folder of installed plugins."""
    done = subprocess.run(
        [*command, *map(str, arguments)],
        input=stdin if isinstance(stdin, bytes) else stdin.encode(),
        capture_output=True,
        timeout=5 * PATIENCE,
        cwd=cwd,
        env=os.environ | ({"PYTHONPATH": str(site)} if site else {}) | (env or {}),
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done


def as_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def from_lines(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]
