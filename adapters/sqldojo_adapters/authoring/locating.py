"""Finds the database that a question is about."""

from collections.abc import Mapping
from pathlib import Path, PurePath

from sqldojo import Database, InvalidRequest

_SUFFIXES = (".sqlite", ".db", ".sqlite3", ".sql")


class DatabaseFinder:
    """Looks in the one file or folder that the user gave, or else beside the source file."""

    def __init__(self, source: Path, given: Path | None, empty_databases: Mapping[str, Path]) -> None:
        if given is not None and not given.exists():
            raise InvalidRequest(f"--database names {given}, which does not exist.")
        self._only = given if given is not None and given.is_file() else None
        self._empty_databases = empty_databases
        self._root = given or source.absolute().parent
        # Spider has database/ and test_database/, BIRD dev_databases/, at times inside another of that name.
        inner = (
            [] if self._only else [*self._root.glob("*atabase*/"), *self._root.glob("*atabase*/*atabases/")]
        )
        inner.sort(key=lambda folder: (folder.name.partition("_")[0] not in source.stem, folder))
        self._folders = [self._root, *inner]
        self._found: dict[str, Database | None] = {}

    def find(self, db_id: str) -> Database | None:
        if db_id not in self._found:
            path = self._only or self._search(db_id) or self._empty_databases.get(db_id)
            self._found[db_id] = Database.at(path) if path else None
        return self._found[db_id]

    def why_absent(self, db_id: str) -> str:
        return f"the database {db_id!r} was not found" if db_id else "no database is named"

    def _search(self, db_id: str) -> Path | None:
        name = PurePath(db_id)
        if not name.name or name.is_absolute() or ".." in name.parts or len(db_id.encode()) > 200:
            return None
        names = [f"{stem}{suffix}" for suffix in _SUFFIXES for stem in (name / name.name, name)] + [db_id]
        paths = (folder / name for name in names for folder in self._folders)
        return next((path for path in paths if path.is_file()), None)
