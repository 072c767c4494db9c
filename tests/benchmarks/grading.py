"""`sqldojo grade` against skyrl-gym's scorer, on the same answers."""

import os
import time
import timeit
from concurrent.futures import ProcessPoolExecutor

from skyrl_gym.envs.sql.utils import compute_score_single

from benchmarks.bench import measure, unlike_any_other

ROUNDS = 25


def answers(bench, rounds):
    lines = bench.predictions * rounds
    return [line | {"candidate": unlike_any_other(line["candidate"], n)} for n, line in enumerate(lines)]


def score(line):
    reply = f"<think></think><solution>{line['candidate']}</solution>"
    return compute_score_single(reply, line["reference"], line["database"])


def run(bench):
    once, few, many = answers(bench, 1), answers(bench, 3), answers(bench, ROUNDS)
    paid = sum(map(score, once)) / len(once)
    peer = len(once) / min(timeit.repeat(lambda: list(map(score, once)), number=1, repeat=3))
    print(f"skyrl-gym's scorer: {peer:,.0f} answers a second at best of 3 (mean reward {paid:.2f})")
    with ProcessPoolExecutor() as pool:
        start = time.perf_counter()
        list(pool.map(score, few, chunksize=100))
        print(f"skyrl-gym's scorer in a process a core: {len(few) / (time.perf_counter() - start):,.0f}")

    environment = os.environ | {"SQLDOJO_CACHE_DIR": str(bench.scratch / "grading")}
    runs = {
        "cold": once,
        "warm": once,
        "warm, long": many,
        "warm, long, texts repeated": bench.predictions * ROUNDS,
    }
    for label, lines in runs.items():
        seconds, _, _ = measure("grade", bench.write_lines("answers", lines), env=environment)
        rate = len(lines) / seconds
        print(
            f"sqldojo grade, {label}: {len(lines):,} in {seconds:.2f} s with start-up, {rate:,.0f} a second, {rate / peer:.2f} x"
        )
