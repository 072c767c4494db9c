"""Reads a data-only pack from its folder."""

import codecs
import tomllib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from sqldojo.episodes.pack import Entry, Pack, make_entry
from sqldojo.episodes.pack_format import MANIFEST_NAME, PACK_FORMAT, Manifest, TaskRecord
from sqldojo.episodes.task import Task
from sqldojo.errors import PackError
from sqldojo.sandbox.database import Database

_MAX_FAULTS_SHOWN = 20


class _TaskFile(Struct, forbid_unknown_fields=True):
    defaults: dict[str, Any] = {}
    task: list[dict[str, Any]] = []


class _Line(Struct, frozen=True, gc=False):
    """Where a JSON-lines task is. Only this is kept, so a big pack stays on disk."""

    path: Path
    offset: int
    id: str


def load_pack(folder: str | PathLike[str]) -> Pack:
    """Open the pack in `folder`. Only its manifest is read now."""
    root = Path(folder).resolve()
    path = root / MANIFEST_NAME
    if not path.is_file():
        raise PackError(f"{folder} is not a pack: it has no {MANIFEST_NAME}.")
    fields = _read_toml(path)
    if isinstance(fields.get("format"), int) and fields["format"] != PACK_FORMAT:
        raise PackError(
            f"{path}: `format` is {fields['format']}, and this sqldojo reads {PACK_FORMAT}. Upgrade it."
        )
    try:
        manifest = msgspec.convert(fields, Manifest)
    except msgspec.ValidationError as error:
        raise PackError(f"{path}: {error}") from None
    return Pack(
        manifest.name,
        rules=manifest.rules,
        version=manifest.version,
        description=manifest.description,
        grader=manifest.grader,
        source=_Folder(root, manifest),
    )


class _Folder:
    def __init__(self, root: Path, manifest: Manifest) -> None:
        self._root = root
        self._manifest = manifest
        self._places: list[TaskRecord | _Line] = []
        self._databases: dict[str, Database] = {}
        self._decode_record = msgspec.json.Decoder(TaskRecord).decode

    def entries(self) -> list[Entry]:
        entries, faults, homes = [], [], dict[str, Path]()
        self._places = []
        for path in self._task_files():
            for number, offset, raw in self._raw_tasks(path):
                try:
                    record = self._parse(raw)
                    self._resolve(record)
                    if record.id in homes:
                        raise ValueError(f"`id` is a duplicate of one in {homes[record.id].name}")
                except (msgspec.MsgspecError, ValueError, RecursionError) as error:
                    faults.append(f"{path}, {_label(raw, number)}: {error}")
                    continue
                homes[record.id] = path
                self._places.append(record if offset is None else _Line(path, offset, record.id))
                entries.append(make_entry(f"{self._manifest.name}/{record.id}", record))
        if faults:
            more = len(faults) - _MAX_FAULTS_SHOWN
            raise PackError("\n".join(faults[:_MAX_FAULTS_SHOWN] + [f"... and {more} more"] * (more > 0)))
        if not entries:
            raise PackError(f"{self._root} has no tasks. Put them in tasks.toml, tasks.jsonl or tasks/.")
        return entries

    def task(self, position: int) -> Task:
        place = self._places[position]
        record = self._reread(place) if isinstance(place, _Line) else place
        database, hidden = self._resolve(record)
        resolved = {
            "id": f"{self._manifest.name}/{record.id}",
            "database": database,
            "hidden_databases": hidden,
        }
        return Task(**asdict(record) | resolved)

    def _task_files(self) -> list[Path]:
        names = self._manifest.tasks or [
            str(path.relative_to(self._root))
            for path in (
                *sorted(self._root.glob("tasks.*"), reverse=True),
                *sorted(self._root.glob("tasks/*")),
            )
            if path.suffix.lower() in (".toml", ".jsonl") and not path.name.startswith(".")
        ]
        try:
            return [self._inside(name, "tasks") for name in names]
        except ValueError as error:
            raise PackError(f"{self._root / MANIFEST_NAME}: {error}") from None

    def _raw_tasks(self, path: Path) -> Iterator[tuple[int, int | None, bytes | dict[str, Any]]]:
        """Each task's number, its offset if it is a line, and its content."""
        if path.suffix.lower() == ".toml":
            try:
                content = msgspec.convert(_read_toml(path), _TaskFile)
            except msgspec.ValidationError as error:
                raise PackError(f"{path}: {error}. Each task goes under [[task]].") from None
            for number, fields in enumerate(content.task, 1):
                yield number, None, content.defaults | fields
            return
        with path.open("rb") as file:
            offset = 0
            for number, line in enumerate(file, 1):
                if content_of_line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, offset, content_of_line
                offset += len(line)

    def _parse(self, raw: bytes | dict[str, Any]) -> TaskRecord:
        if isinstance(raw, bytes) and not self._manifest.defaults:
            return self._decode_record(raw)
        fields = msgspec.json.decode(raw, type=dict) if isinstance(raw, bytes) else raw
        return msgspec.convert(self._manifest.defaults | fields, TaskRecord)

    def _reread(self, line: _Line) -> TaskRecord:
        try:
            with line.path.open("rb") as file:
                file.seek(line.offset)
                record = self._parse(file.readline().removeprefix(codecs.BOM_UTF8))
            if record.id == line.id:
                return record
        except (OSError, msgspec.MsgspecError):
            pass
        raise PackError(f"{line.path} changed after the pack was opened. Restart to read it again.")

    def _resolve(self, record: TaskRecord) -> tuple[Database, tuple[Database, ...]]:
        hidden = tuple([self._database(name, "hidden_databases") for name in record.hidden_databases])
        return self._database(record.database, "database"), hidden

    def _database(self, name: str, field: str) -> Database:
        if name not in self._databases:
            self._databases[name] = Database.at(self._inside(name, field))
        return self._databases[name]

    def _inside(self, name: str, field: str) -> Path:
        path = (self._root / name.replace("\\", "/")).resolve()
        if Path(name).is_absolute() or not path.is_relative_to(self._root):
            raise ValueError(f"`{field}` must be a relative path inside the pack, not {name!r}")
        if not path.is_file():
            raise ValueError(f"`{field}` names {name!r}, which is not a file in the pack")
        return path


def _label(raw: bytes | dict[str, Any], number: int) -> str:
    if isinstance(raw, dict):
        return f"task {raw['id']!r}" if "id" in raw else f"task number {number}"
    try:
        return f"line {number}, task {msgspec.json.decode(raw)['id']!r}"
    except (ValueError, msgspec.MsgspecError, LookupError, TypeError, RecursionError):
        return f"line {number}"


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise PackError(f"{path}: {error}") from None
