"""PostgreSQL's values as the kernel's cells, and back. Values that it holds equal get one spelling."""

import json
import marshal
import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import cache

from psycopg import postgres
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader, Transformer
from psycopg.pq.abc import PGresult
from psycopg.types import TypeInfo
from psycopg.types.array import register_array

from sqldojo import MAX_RESULT_COLUMNS, Column, Meter, QueryFailed, Row
from sqldojo_packs.postgres.failures import too_big

# Numbers inside JSON text get no tolerance when they are compared, so their last digits are dropped.
_DIGITS_IN_JSON = 12
_BYTES_A_CELL = 8
_INTERVAL = re.compile(
    r"(?:(\S+) years? ?)?(?:(\S+) mons? ?)?(?:(\S+) days? ?)?(?:([+-]?)(\d+):(\d+):([\d.]+))?"
)


def _number(text: str) -> object:
    whole, _, fraction = text.partition(".")
    # A float would lose the last digits of a large whole number.
    is_whole = not fraction or (len(whole) > 15 and not fraction.strip("0"))
    if is_whole and len(whole) <= 20 and whole[-1].isdigit() and abs(number := int(whole)) < 2**63:
        return number
    return _float(text)


def _float(text: str) -> object:
    # As text, because NaN equals itself in PostgreSQL.
    return text if text == "NaN" else float(text)


def _moment(text: str) -> str:
    """A timestamp equals the same one in UTC, and at midnight its date."""
    return text.removesuffix("+00").removesuffix(" 00:00:00")


def _interval(text: str) -> str:
    """With whole days taken out of the hours."""
    if not (match := _INTERVAL.fullmatch(text)):
        return text
    years, months, days, sign, hours, minutes, seconds = (part or "0" for part in match.groups())
    try:
        hours_part = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
        length = timedelta(int(days)) + (-hours_part if sign == "-" else hours_part)
    except OverflowError:
        return text
    size, direction = abs(length), -1 if length < timedelta() else 1
    counts = {"year": int(years), "mon": int(months), "day": direction * size.days}
    words = [f"{count} {unit}{'s' * (count != 1)}" for unit, count in counts.items() if count]
    if size.seconds or size.microseconds or not words:
        words.append("-" * (direction < 0) + str((datetime.min + size % timedelta(1)).time()))
    return " ".join(words)


def _document(text: str) -> str:
    try:
        return _as_json(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _as_json(value: object) -> str:
    def plain(item: object) -> object:
        match item:
            case list():
                return [plain(each) for each in item]
            case dict():
                return {key: plain(each) for key, each in item.items()}
            case float():
                number = item if item.is_integer() else float(f"{item:.{_DIGITS_IN_JSON}g}")
                return int(number) if number.is_integer() and abs(number) < 2**53 else number
        return as_text(item) if isinstance(item, bytes) else item

    # An escape may stand for half a character, which no text can hold.
    return json.dumps(plain(value), ensure_ascii=False, sort_keys=True).encode(errors="replace").decode()


_STORED: dict[str, Callable[[str], object]] = {
    "numeric": _number,
    "float4": _float,
    "float8": _float,
    "money": lambda text: float(text.replace("$", "").replace(",", "")),
    "bpchar": lambda text: text.rstrip(" "),
}
_COMPUTED = _STORED | {
    "timestamp": _moment,
    "timestamptz": _moment,
    "interval": _interval,
    "json": _document,
    "jsonb": _document,
}
_BY_PSYCOPG = ("bool", "bytea", "int2", "int4", "int8", "oid", "text", "varchar")


def _loader(read: Callable[[str], object]) -> type[Loader]:
    class CellLoader(Loader):
        def load(self, data: Buffer) -> object:
            return read(str(data, "utf-8", "replace"))

    return CellLoader


@cache
def _adapters(as_stored: bool) -> AdaptersMap:
    adapters, readers = AdaptersMap(types=postgres.types), _STORED if as_stored else _COMPUTED
    adapters.register_loader(0, _loader(str))
    for info in postgres.types:
        if info.name in readers:
            adapters.register_loader(info.oid, _loader(readers[info.name]))
        elif info.name in _BY_PSYCOPG and (loader := postgres.adapters.get_loader(info.oid, 0)):  # type: ignore[arg-type]
            adapters.register_loader(info.oid, loader)
        if info.array_oid:
            register_array(info, adapters)
    return adapters


class Reader:
    """Turns results into rows. `own_arrays` gives the database's own array types, with their items' types."""

    def __init__(self, meter: Meter, own_arrays: dict[int, int], *, as_stored: bool = False) -> None:
        adapters = AdaptersMap(_adapters(as_stored))
        for array, item in own_arrays.items():
            register_array(TypeInfo(str(array), item, array), adapters)
        self._meter = meter
        self._transformer = Transformer(adapters)
        self._arrays = {info.array_oid for info in postgres.types} | own_arrays.keys()

    def rows(self, result: PGresult) -> list[Row]:
        meter, count, width = self._meter, result.ntuples, result.nfields
        if width > MAX_RESULT_COLUMNS:
            raise QueryFailed(f"The result exceeded the limit of {MAX_RESULT_COLUMNS:,} columns.")
        size = _BYTES_A_CELL * width * count
        if count > meter.budget.rows or size > meter.budget.result_bytes:
            raise too_big(meter)
        if not count:
            return []
        self._transformer.set_pgresult(result)
        rows: list[Row] = self._transformer.load_rows(0, count, tuple)
        self._transformer.set_pgresult(None)
        if not self._arrays.isdisjoint(map(result.ftype, range(width))):
            rows = [tuple(_as_json(cell) if type(cell) is list else cell for cell in row) for row in rows]
        # Version 2 writes no back-references, which depend on the interpreter's state.
        size += len(marshal.dumps(rows, 2))
        if size > meter.budget.result_bytes:
            raise too_big(meter)
        meter.rows, meter.result_bytes = max(meter.rows, count), max(meter.result_bytes, size)
        return rows


def as_text(cell: object, column: Column | None = None) -> str:
    """Text that PostgreSQL reads as that value."""
    match cell:
        case str() if column and column.kind == "array" and cell.startswith("["):
            try:
                return _array(json.loads(cell))
            except ValueError:
                return cell
        case str() if column and column.is_record and cell.startswith("{"):
            fields = json.loads(cell, parse_float=str).values()
            return _record(None if field is None else as_text(field) for field in fields)
        case bytes():
            return rf"\x{cell.hex()}"
        case float() if column and column.kind == "integer" and cell.is_integer():
            return str(int(cell))
        case bool():
            return str(cell).lower()
        case dict():
            return json.dumps(cell)
    return str(cell)


def _array(item: object) -> str:
    if isinstance(item, list):
        return "{" + ",".join(map(_array, item)) + "}"
    return "NULL" if item is None else _quoted(as_text(item))


def records(rows: Iterable[Iterable[str | None]]) -> bytes:
    """An array of a table's row type. Text that no column can hold is made into bytes that it refuses."""
    array = "{" + ",".join(_quoted(_record(row)) for row in rows) + "}"
    return array.encode(errors="surrogatepass").replace(b"\0", b"\xff")


def _record(texts: Iterable[str | None]) -> str:
    return "(" + ",".join("" if text is None else _quoted(text) for text in texts) + ")"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
