"""What every kind of source is read into."""

from pathlib import Path

from msgspec import Struct

from sqldojo import InvalidRequest, Split

# Far above Spider's training set (25 MB), and low enough to refuse a database given by mistake.
MAX_SOURCE_BYTES = 512_000_000


class Question(Struct, frozen=True, kw_only=True):
    """One entry of a source file."""

    place: str
    """Where a person finds it, such as `line 7`."""
    fault: str | None = None
    """Why it cannot become a task, if reading it showed that already."""
    text: str = ""
    sql: str = ""
    db_id: str = ""
    id: str = ""
    evidence: str = ""
    difficulty: str | None = None
    group: str = ""
    split: Split | None = None


def read_text(source: Path, encoding: str = "utf-8") -> str:
    if source.is_dir():
        raise InvalidRequest(f"{source} is a folder. Give the JSON or CSV file itself.")
    if source.stat().st_size > MAX_SOURCE_BYTES:
        raise InvalidRequest(f"{source} is larger than the limit of {MAX_SOURCE_BYTES:,} bytes. Divide it.")
    try:
        text = source.read_text(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InvalidRequest(f"Unknown --encoding {encoding!r}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InvalidRequest(
            f"{source} is not {encoding} text. Save it as CSV or JSON in UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        )
    return text
