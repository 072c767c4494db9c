"""A plain SQL environment on OpenEnv's own server: a connection an episode, one database, no limits."""

import json
import sqlite3
import sys
from pathlib import Path

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_app

TASKS = json.loads(Path(sys.argv[1]).read_text())


class Query(Action):
    sql_query: str


class Result(Observation):
    schema_description: str = ""
    query_result: str = ""
    is_correct: bool = False


class PlainSQL(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True
    connection = None

    def reset(self, seed=None, episode_id=None, task_id=None, **_):
        self.close()
        self.task = TASKS[task_id]
        self.connection = sqlite3.connect(
            f"file:{self.task['database']}?mode=ro", uri=True, check_same_thread=False
        )
        tables = self.connection.execute("SELECT sql FROM sqlite_master WHERE type = 'table'")
        return Result(schema_description="\n".join(sql for (sql,) in tables))

    def step(self, action, **_):
        try:
            rows = self.connection.execute(action.sql_query).fetchall()
        except sqlite3.Error as error:
            return Result(query_result=str(error), reward=0.0, done=True)
        is_correct = set(rows) == set(self.connection.execute(self.task["reference"]))
        return Result(query_result=str(rows[:20]), is_correct=is_correct, reward=float(is_correct), done=True)

    @property
    def state(self):
        return State()

    def close(self):
        if self.connection:
            self.connection.close()


uvicorn.run(create_app(PlainSQL, Query, Result, max_concurrent_envs=128), port=0, access_log=False)
