import json
import sqlite3
from contextlib import closing

import pytest

PETS = """
CREATE TABLE owners (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT NOT NULL);
CREATE TABLE pets (
    id INTEGER PRIMARY KEY, owner_id INTEGER REFERENCES owners (id), name TEXT NOT NULL, age INTEGER
);
INSERT INTO owners VALUES (1, 'Ann', 'Oslo'), (2, 'Bo', 'Oslo'), (3, 'Cy', 'Rome'), (4, 'Di', 'Lima');
INSERT INTO pets VALUES
    (1, 1, 'Rex', 3), (2, 1, 'Tom', 9), (3, 2, 'Kit', 9), (4, 3, 'Rex', NULL), (5, NULL, 'Pip', 5);
"""


@pytest.fixture(scope="session")
def make_database():
    def make(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(PETS)
        return path

    return make


@pytest.fixture(scope="session")
def make_pack(tmp_path_factory):
    """A pack over the pets database. Each keyword is a task's id, and its value the task's fields."""

    def make(rules="sql_arena", **tasks):
        folder = tmp_path_factory.mktemp("pack")
        (folder / "pack.toml").write_text(f'format = 1\nname = "pets"\nversion = "1"\nrules = "{rules}"\n')
        (folder / "pets.sql").write_text(PETS)
        records = [
            {"id": name, "database": "pets.sql", "question": "Which?"} | fields
            for name, fields in tasks.items()
        ]
        (folder / "tasks.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        return folder

    return make
