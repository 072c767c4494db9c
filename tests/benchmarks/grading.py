"""`sqldojo grade` against skyrl-gym's scorer, on the same answers, each as a whole process."""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from statistics import median

from benchmarks.bench import unlike_any_other
from harness import SQLDOJO

ANSWERS_A_REFERENCE = 8
WARM_ANSWERS = 5000
RUNS = 5
# Prints the seconds that scoring took, without its imports and the reading of the file.
PEER = """
import json, sys, time
from skyrl_gym.envs.sql.utils import compute_score_single

lines = [json.loads(line) for line in open(sys.argv[1])]
start = time.perf_counter()
for line in lines:
    reply = f"<think></think><solution>{line['candidate']}</solution>"
    compute_score_single(reply, line["reference"], line["database"])
print(time.perf_counter() - start)
"""


def distinct(lines):
    return [line | {"candidate": unlike_any_other(line["candidate"], n)} for n, line in enumerate(lines)]


def first_epoch(bench):
    """Each distinct reference with eight answers in a row: its real ones in turn, each in a text of its own."""
    groups = {}
    for line in bench.predictions:
        groups.setdefault((line["database"], line["reference"]), []).append(line)
    return distinct(line for group in groups.values() for line in islice(cycle(group), ANSWERS_A_REFERENCE))


def seconds_of(*command, **options):
    start = time.perf_counter()
    done = subprocess.run(command, check=True, stderr=subprocess.DEVNULL, **options)
    return time.perf_counter() - start, done.stdout


def against_peer(bench, label, lines, caches):
    """The two take turns, so that a slow spell of the machine hits both."""
    path, runs = bench.write_lines("answers", lines), []
    for cache in caches:
        peer, scoring = seconds_of(sys.executable, "-c", PEER, path, stdout=subprocess.PIPE)
        environment = os.environ | {"SQLDOJO_CACHE_DIR": str(bench.scratch / cache)}
        ours, _ = seconds_of(*SQLDOJO, "grade", path, stdout=subprocess.DEVNULL, env=environment)
        runs.append((len(lines) / ours, peer / ours, float(scoring) / ours))
    rate, ratio, without_start = map(median, zip(*runs, strict=True))
    print(
        f"{label}: {len(lines):,} answers, {rate:,.0f} a second, {ratio:.2f} x skyrl-gym, "
        f"{without_start:.2f} x if only our start-up counts"
    )


def run(bench):
    against_peer(bench, "empty cache", first_epoch(bench), [f"cold{n}" for n in range(3)])
    warm = distinct(islice(cycle(bench.predictions), WARM_ANSWERS))
    against_peer(bench, "warm", warm, ["cold0"] * RUNS)
    against_peer(bench, "warm, long", distinct(bench.predictions * 25), ["cold0"])
