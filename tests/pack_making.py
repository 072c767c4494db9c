"""Throwaway packs and installed plugins."""

import json
from pathlib import Path

PETS = (
    "CREATE TABLE pet(id INTEGER PRIMARY KEY, name TEXT NOT NULL, age INTEGER NOT NULL);"
    "INSERT INTO pet VALUES (1, 'Rex', 7), (2, 'Tom', 2), (3, 'Ace', 4);"
)
MANIFEST = 'format = 1\nname = "{name}"\nversion = "1"\nrules = "sql_arena"\n'


def record(task_id, **fields):
    """A valid task as a file holds it. A field given as None is left out."""
    usual = {"database": "pets.sql", "question": "Name the pets.", "reference": "SELECT name FROM pet"}
    return {key: value for key, value in ({"id": task_id} | usual | fields).items() if value is not None}


def write_pack(folder: Path, records=None, *, name="pets", manifest="") -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pack.toml").write_text(MANIFEST.format(name=name) + manifest)
    (folder / "pets.sql").write_text(PETS)
    lines = [json.dumps(fields) + "\n" for fields in ([record("first")] if records is None else records)]
    (folder / "tasks.jsonl").write_text("".join(lines))
    return folder


def install_plugin(site: Path, name: str, source: str | None = None) -> Path:
    """Lay out a distribution in `site` as pip would, and return its package's folder."""
    metadata, package = site / f"{name}-1.dist-info", site / name
    metadata.mkdir(parents=True)
    package.mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[sqldojo]\n{name} = {name}\n")
    if source is not None:
        (package / "__init__.py").write_text(source)
    return package
