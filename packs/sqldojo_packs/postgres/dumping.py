"""Writes a database as a script, with pg_dump: a user's own, or one of ours with cells replaced."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from sqldojo import GradingError
from sqldojo_packs.postgres import clock
from sqldojo_packs.postgres.cluster import ADMIN, without_user_settings
from sqldojo_packs.postgres.lexing import tokens
from sqldojo_packs.postgres.programs import newest_pg_dump
from sqldojo_packs.postgres.script import Statement, statements
from sqldojo_packs.postgres.session import Session

_OPTIONS = (
    "--encoding=UTF8",
    "--no-password",
    "--no-blobs",
    "--load-via-partition-root",
    "--enable-row-security",
)
# A role that may only read tables cannot read their sequences. Those go on from the highest value in use.
_UNREADABLE_SEQUENCES = """
SELECT format('%I.%I', nspname, relname), (
  SELECT format('SELECT setval(%L, max(%I)) FROM %s;', s.oid::regclass, attname, attrelid::regclass)
  FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
  WHERE objid = s.oid AND classid = 'pg_class'::regclass AND deptype IN ('a', 'i')
)
FROM pg_class s JOIN pg_namespace n ON n.oid = relnamespace
WHERE CASE WHEN relkind = 'S' THEN NOT has_sequence_privilege(s.oid, 'SELECT') END
"""
_SEARCH_PATH = "SELECT string_agg(quote_ident(name), ', ') FROM unnest(current_schemas(false)) name"
_COPY_ESCAPES = str.maketrans(
    {"\\": r"\\", "\b": r"\b", "\f": r"\f", "\n": r"\n", "\r": r"\r", "\t": r"\t", "\v": r"\v"}
)


def download(url: str, path: Path) -> None:
    """Only catalog queries and pg_dump reach the server."""
    try:
        address = conninfo_to_dict(url)
    except psycopg.Error:
        # Its message would show the password.
        raise GradingError(
            "The database's address is malformed. Percent-encode any odd characters."
        ) from None
    try:
        with psycopg.connect(url) as connection:
            connection.read_only = True
            ((search_path,),) = connection.execute(_SEARCH_PATH)
            sequences = connection.execute(_UNREADABLE_SEQUENCES).fetchall()
    except psycopg.Error as error:
        raise GradingError(f"Cannot read the database: {error}") from None
    # Other users can read a program's arguments, but not its environment.
    password = {"PGPASSWORD": str(address.pop("password"))} if "password" in address else {}
    options = [f"--exclude-table-data={name}" for name, _ in sequences]
    dumped = _dump(make_conninfo(**address), options, {**os.environ, **password})  # type: ignore[arg-type]
    with path.open("w", encoding="utf-8") as file:
        file.writelines(map(str, dumped))
        file.write(f"SET search_path = {search_path or 'public'};\n")
        file.writelines(f"{restart}\n" for _, restart in sequences if restart)


def replaced_dump(session: Session, texts: Mapping[tuple[str, str, str], Mapping[str, str]]) -> str:
    """`texts` has, by schema, table and column, each value's new text."""
    address = make_conninfo(host=session.cluster.folder, port=5432, dbname=session.database, user=ADMIN)
    with without_user_settings():
        dumped = _dump(address, [], os.environ)
    parts = [
        str(each._replace(sql=clock.as_written(each.sql), data=each.data and _replaced(each, texts)))
        for each in dumped
    ]
    return "".join(parts) + f"SET search_path = {session.settings['search_path']};\n"


def _replaced(copy: Statement, texts: Mapping[tuple[str, str, str], Mapping[str, str]]) -> str:
    names = [token.text.strip('"').replace('""', '"') for token in tokens(copy.sql) if token.kind != "sign"]
    _, schema, table, *columns, _, _ = names
    changes = [
        {old.translate(_COPY_ESCAPES): new.translate(_COPY_ESCAPES) for old, new in pairs.items()}
        for pairs in (texts.get((schema, table, column), {}) for column in columns)
    ]
    if not any(changes):
        return copy.data or ""
    lines = (zip(line.split("\t"), changes, strict=True) for line in (copy.data or "").split("\n")[:-1])
    # A value that is missing here must fail, and not be written as it is.
    return "".join(
        "\t".join(change[text] if change and text != r"\N" else text for text, change in line) + "\n"
        for line in lines
    )


def _dump(address: str, options: list[str], environment: Mapping[str, str]) -> Iterator[Statement]:
    command = [str(newest_pg_dump()), *_OPTIONS, *options, f"--dbname={address}"]
    done = subprocess.run(command, capture_output=True, env=environment)
    if done.returncode:
        raise GradingError(f"Cannot read the database: {done.stderr.decode(errors='replace').strip()[:1000]}")
    return statements(done.stdout.decode())
