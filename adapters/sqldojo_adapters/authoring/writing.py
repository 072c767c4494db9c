"""Writes a pack's folder: all of it or none, and never over anything."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import apsw
import msgspec
import tomli_w
from msgspec.structs import asdict

from sqldojo import MANIFEST_NAME, Database, InvalidRequest, Manifest, Registry, Task, TaskRecord

# Leaves room for a suffix within the 120 characters of a name.
_MAX_NAME_LENGTH = 100


def as_name(text: str) -> str:
    """The nearest valid name for a pack, task or group; empty if `text` has no letter or digit."""
    return re.sub(r"[^\w.-]+", "_", text.strip()).lstrip(".-")[:_MAX_NAME_LENGTH]


def pack_name_for(folder: Path, given: str | None) -> str:
    name = as_name(folder.resolve().name if given is None else given)
    if not name or given not in (None, name):
        raise InvalidRequest("Give a --name of up to 100 letters, digits, '_', '.' and '-'.")
    return name


def rules_for(registry: Registry, given: str | None, *, tutoring: bool) -> str:
    """The named rules, or the first installed ones that are made for this kind of task."""
    if given is not None:
        return registry.get_rules(given).name
    for rules in registry.rules.values():
        if ("broken_query" in rules.requires) == tutoring:
            return rules.name
    raise InvalidRequest("No installed rules suit these tasks. Name some with --rules.")


def require_vacant(folder: Path) -> None:
    """An empty folder counts as vacant, unless it is the current one, which cannot be replaced."""
    if not os.path.lexists(folder):
        return
    if folder.is_symlink() or not folder.is_dir() or any(folder.iterdir()) or folder.samefile("."):
        raise InvalidRequest(f"{folder} already exists. Remove it, or choose another --out.")


def write_pack(
    folder: Path, manifest: Manifest, tasks: Iterable[Task], files: Mapping[str, bytes] | None = None
) -> None:
    """Write the tasks as JSON lines, with one copy of each database, and any further `files`."""
    require_vacant(folder)
    target = folder.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".sqldojo-", dir=target.parent) as scratch:
        # A folder of its own, because a temporary one is private to its owner.
        draft = Path(scratch, "pack")
        databases = _DatabaseCopies(draft)
        with (draft / "tasks.jsonl").open("wb") as file:
            for task in tasks:
                relative: dict[str, Any] = {
                    "id": task.name,
                    "database": databases.path_of(task.database),
                    "hidden_databases": tuple(map(databases.path_of, task.hidden_databases)),
                }
                record = TaskRecord(**asdict(task) | relative)
                file.write(msgspec.json.encode(record) + b"\n")
        (draft / MANIFEST_NAME).write_bytes(tomli_w.dumps(msgspec.to_builtins(manifest)).encode())
        for name, content in (files or {}).items():
            (draft / name).write_bytes(content)
        # Both calls fail, rather than replace it, if the folder has gained files meanwhile.
        if target.exists():
            target.rmdir()
        draft.rename(target)


class _DatabaseCopies:
    def __init__(self, pack_folder: Path) -> None:
        self._folder = pack_folder / "databases"
        self._folder.mkdir(parents=True)
        self._names: dict[Database, str] = {}
        # Folded, so that the pack can move to a file system that ignores case.
        self._taken: set[str] = set()

    def path_of(self, database: Database) -> str:
        if database not in self._names:
            self._names[database] = self._free_name(Path(database.path or "database.sql"))
            _copy(database, self._folder / self._names[database])
        return f"{self._folder.name}/{self._names[database]}"

    def _free_name(self, source: Path) -> str:
        name, number = source.name, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{source.stem}-{number}{source.suffix}"
        self._taken.add(name.casefold())
        return name


def _copy(database: Database, target: Path) -> None:
    if database.path is None:
        target.write_bytes((database.script or "").encode())
        return
    source = Path(database.path).resolve()
    journals = (Path(f"{source}{suffix}") for suffix in ("-wal", "-journal"))
    if not any(journal.exists() and journal.stat().st_size for journal in journals):
        shutil.copyfile(source, target)
        return
    # The database is in use, and the file alone lacks its latest rows.
    try:
        with (
            closing(apsw.Connection(str(source), flags=apsw.SQLITE_OPEN_READONLY)) as original,
            closing(apsw.Connection(str(target))) as copy,
            copy.backup("main", original, "main") as backup,
        ):
            backup.step()
    except apsw.Error as error:
        raise InvalidRequest(f"Cannot copy {source}: {error}. Close the program that uses it.") from None
