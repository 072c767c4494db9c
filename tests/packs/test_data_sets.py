"""The layouts of published data sets import with no options."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from command_line import as_lines, sqldojo
from sqldojo import PACK_FORMAT, Manifest, load_pack
from sqldojo.authoring.batches import read_tasks
from sqldojo_adapters import SyncDojo
from sqldojo_adapters.authoring import check_pack
from sqldojo_adapters.authoring.conventions import defog_references, split_in_name
from sqldojo_adapters.authoring.importing import Importer
from sqldojo_adapters.authoring.locating import DatabaseFinder
from sqldojo_adapters.authoring.masking import Masking
from sqldojo_adapters.authoring.questions import Source
from sqldojo_adapters.authoring.schemas import empty_database_scripts

pyarrow = pytest.importorskip("pyarrow", reason="needs the parquet extra")
parquet = pytest.importorskip("pyarrow.parquet")

OLD = "SELECT name FROM pets WHERE age > 4"
SCRIPT = "CREATE TABLE pets (name, age); INSERT INTO pets VALUES ('Rex', 7);"


@pytest.fixture
def run(judge, tmp_path):
    """Imports rows or a path. Gives the tasks, the skipped rows' reasons by position, and the notes."""

    async def run(source, name="rows.jsonl"):
        if isinstance(source, list):
            if name.endswith(".parquet"):
                parquet.write_table(pyarrow.Table.from_pylist(source), tmp_path / name)
            else:
                (tmp_path / name).write_text(as_lines(source))
            source = tmp_path / name
        out, manifest = (
            tmp_path / "out",
            Manifest(format=PACK_FORMAT, name="out", version="1", rules="sql_arena"),
        )
        importer = Importer(judge, Source(source), DatabaseFinder(source, None, {}), Masking(), {})
        notes = (await importer.write(out, manifest, lambda *_: None)).notes
        skipped = json.loads((out / "import.json").read_text())["skipped"]
        return read_tasks(load_pack(out)), {row["index"]: row["reason"] for row in skipped}, "\n".join(notes)

    return run


def rule(task):
    return task.ignore_duplicates, task.ignore_order


@pytest.mark.anyio
async def test_rows_carry_their_scripts(run):
    row = {"id": 7, "domain": "pets", "sql_prompt": "Old?", "sql_context": SCRIPT, "sql": OLD}
    rows = [
        row,
        row,
        row | {"sql_context": "CREATE SCHEMA x;"},
        row | {"sql_context": SCRIPT.replace("7", "8")},
    ]
    (first, second, third), skipped, notes = await run(rows, "train-00000-of-00002.parquet")
    assert first.database == second.database != third.database
    assert Path(first.database.path).read_text() == SCRIPT
    assert (first.name, second.name, second.extra["source_id"], first.split) == ("7", "7-1", "7", "train")
    assert "syntax error" in skipped[2]
    assert "Columns not used: domain\n" in notes


@pytest.mark.anyio
async def test_synsql_keeps_its_knowledge_and_level(run, make_database, tmp_path):
    make_database(tmp_path / "databases" / "__pets" / "__pets.sqlite")
    row = {
        "db_id": "__\npets",
        "sql_complexity": "Simple",
        "question": "Old?",
        "external_knowledge": "Over 4.",
        "cot": "",
        "sql": OLD,
    }
    (task,), _, notes = await run([row])
    assert (task.evidence, task.difficulty, rule(task), notes) == (
        "Over 4.",
        "simple",
        (False, False),
        "Columns not used: cot",
    )


@pytest.mark.anyio
async def test_skyrl_rows_find_their_data_set_and_keep_its_rule(run, make_database, tmp_path):
    for folder in ("spider/database", "bird/train/train_databases", "SynSQL-2.5M/databases"):
        with closing(
            sqlite3.connect(make_database(tmp_path / "data" / folder / "pets" / "pets.sqlite"))
        ) as connection:
            connection.execute(f'CREATE TABLE "{folder[:4]}" (x)')
    prompt = [
        {"role": "system", "content": "Task Overview"},
        {
            "role": "user",
            "content": "{db_details}:CREATE TABLE pets (x);\n {external_knowledge}: Over 4.;\n {question}: Old?",
        },
    ]
    methods = [
        ("spider", "rule"),
        ("synsql", None),
        *(("bird-platinum", method) for method in ("rule", "multiset", "list", "subset,=,1")),
    ]
    rows = [
        {
            "prompt": prompt,
            "db_id": "pets",
            "data": data,
            "extra_info": {"split": "dummy"},
            "reward_spec": {"ground_truth": f"SELECT x FROM {data[:4]}", "method": method},
        }
        for data, method in methods
    ]
    tasks, skipped, _ = await run(rows, "rows.parquet")
    assert {(task.question, task.evidence) for task in tasks} == {("Old?", "Over 4.")}
    assert list(map(rule, tasks)) == [
        (False, False),
        (False, False),
        (True, True),
        (False, True),
        (False, False),
    ]
    assert list(skipped) == [5] and "'subset,=,1'" in skipped[5]


@pytest.mark.anyio
async def test_verl_rows_of_each_shape(run, make_database, tmp_path):
    make_database(tmp_path / "databases" / "pets" / "pets.sqlite")
    elsewhere = make_database(tmp_path / "far" / "away" / "zoo.db")
    chat = [{"role": "user", "content": "Old?"}]
    told = [
        {
            "role": "user",
            "content": "<|im_start|>system\nCREATE TABLE pets (name /* it's (all */, age INT(3))\n\nSo<|im_end|><|im_start|>user\nOld?<|im_end|>",
        }
    ]
    rows = [
        {
            "prompt": chat,
            "reward_model": {"ground_truth": OLD},
            "extra_info": {
                "db_path": "/gone/pets/pets.sqlite",
                "alternative_answers": [f"{OLD} + 1", "SELECT nothing"],
            },
        },
        {"prompt": chat, "reward_model": {"ground_truth": OLD}, "extra_info": {"db_path": str(elsewhere)}},
        {"prompt": chat, "reward_model": {"ground_truth": {"db_id": "pets", "sql": OLD}}},
        {"prompt": chat, "reward_model": {"ground_truth": json.dumps({"db_id": "pets", "sql": OLD})}},
        {
            "prompt": chat,
            "reward_model": {"ground_truth": [OLD]},
            "extra_info": {"db_id": "pets", "split": "test"},
        },
        {"prompt": told, "reward_model": {"ground_truth": {"db_id": "gone", "sql": OLD}}},
    ]
    tasks, skipped, notes = await run(rows)
    assert not skipped and {(task.question, task.reference) for task in tasks} == {("Old?", OLD)}
    assert (tasks[0].other_references, tasks[4].split) == ((f"{OLD} + 1",), "test")
    assert [Path(task.database.path).name for task in tasks[:3]] == ["pets.sqlite", "zoo.db", "pets.sqlite"]
    assert "1 tasks have a database without rows" in notes and "Left out 1 alternative" in notes


def test_debugging_rows_become_tutor_tasks_and_their_python_is_never_run(make_database, tmp_path):
    make_database(tmp_path / "database" / "pets" / "pets_template.sqlite")
    row = {
        "instance_id": "T_0", "db_id": "pets", "query": "Pets over 4 are missing.", "sol_sql": [OLD], "preprocess_sql": [],
        "issue_sql": ["SELECT name FROM pets WHERE age > 8"], "test_cases": [f"open({str(tmp_path / 'ran')!r}, 'w')"],
    }  # fmt: skip
    changes = [
        {},
        {"conditions": {"order": False, "distinct": False}},
        {"sol_sql": []},
        {"issue_sql": [OLD]},
        {"efficiency": True},
        {"preprocess_sql": ["DELETE FROM pets"]},
    ]
    (tmp_path / "train.jsonl").write_text(as_lines(row | change for change in changes))
    told = sqldojo("import", "table", tmp_path, "--out", tmp_path / "gym").stderr
    for words in (
        "is empty",
        "graded correct",
        "efficiency",
        "preprocess_sql",
        "Columns not used: test_cases",
    ):
        assert words in told
    assert list(map(rule, read_tasks(load_pack(tmp_path / "gym")))) == [(False, False), (True, True)]
    assert not check_pack(tmp_path / "gym").errors and not (tmp_path / "ran").exists()
    with SyncDojo(packs=[tmp_path / "gym"], workers=1) as dojo:
        episode = dojo.reset("gym/T_0")
        hints = [episode.step({"action_type": "request_hint"}).observation.hint for _ in range(2)]
        assert "WHERE" in hints[1]
        assert episode.step({"action_type": "submit_fix", "sql_query": OLD}).observation.is_correct


@pytest.mark.anyio
async def test_defog_keeps_every_accepted_reference(run, make_database, tmp_path):
    make_database(tmp_path / "pets.sqlite")
    row = {
        "db_name": "pets",
        "query_category": "group_by",
        "question": "Each?",
        "instructions": "Count.",
        "query": "SELECT {id,name}, count(*) FROM pets GROUP BY {};SELECT 1;",
    }
    (task, ordered), _, _ = await run([row, row | {"question": "Sort them."}])
    assert task.problem.references == (
        *(
            f"SELECT {columns}, count(*) FROM pets GROUP BY {columns}"
            for columns in ("id", "name", "id, name")
        ),
        "SELECT 1",
    )
    assert (task.evidence, rule(task), rule(ordered)) == ("Count.", (True, True), (True, False))
    assert defog_references("SELECT ';', '{a,b}' -- x;y") == ["SELECT ';', '{a,b}' -- x;y"]


@pytest.mark.anyio
async def test_a_folder_gives_each_file_its_own_split(run, tmp_path):
    (tmp_path / "set" / "data").mkdir(parents=True)
    for name in ("dev.json", "data/train-00000.jsonl"):
        (tmp_path / "set" / name).write_text(as_lines([{"question": name, "answer": OLD, "context": SCRIPT}]))
    (tmp_path / "set" / "tables.json").write_text('[{"db_id": "pets"}]')
    tasks, skipped, _ = await run(tmp_path / "set")
    assert not skipped and [task.split for task in tasks] == ["train", "validation"]


@pytest.mark.parametrize(
    ("name", "split"),
    [
        *[(name, "validation") for name in ("dev.json", "mini_dev_sqlite.json", "Val.csv", "train_dev.json")],
        *[(name, "train") for name in ("train_spider.json", "birdTrain.json", "train/0000.parquet")],
        *[(name, "test") for name in ("test_first_1500.parquet", "val_test.parquet")],
        *[(name, None) for name in ("latest.csv", "devices.csv", "test/questions.csv")],
    ],
)
def test_a_split_is_taken_from_a_name(name, split):
    assert split_in_name(Path(name)) == split


def test_the_first_column_of_a_composite_key_is_not_the_whole_key(tmp_path):
    tables = {
        "singers": "singer_id name",
        "roles": "singer_id show",
        "rooms": "house door",
        "shows": "id house door",
        "log": "day what",
    }
    columns = [
        (-1, "*"),
        *((number, name) for number, names in enumerate(tables.values()) for name in names.split()),
    ]
    entry = {
        "db_id": "d",
        "table_names_original": list(tables),
        "column_names_original": columns,
        "column_types": ["text"] * 12,
    }
    entry |= {"primary_keys": [1, 3, 5, 7, 10], "foreign_keys": [(3, 1), (8, 5), (9, 6)]}
    (tmp_path / "tables.json").write_text(json.dumps([entry]))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(empty_database_scripts(tmp_path / "tables.json")["d"])
        keys = [
            " ".join(
                name
                for (name,) in connection.execute("SELECT name FROM pragma_table_info(?) WHERE pk", [table])
            )
            for table in tables
        ]
        assert keys == ["singer_id", "", "house door", "id", ""]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []


def test_no_key_made_from_spiders_schemas_is_narrower_than_the_real_one(shared):
    scripts = empty_database_scripts(shared / "data/spider/tables.json")
    listing = "SELECT lower(t.name), lower(c.name) FROM sqlite_schema t, pragma_table_info(t.name) c WHERE pk"
    for path in (shared / "data/spider/database").glob("*/*.sqlite"):
        with (
            closing(sqlite3.connect(":memory:")) as made,
            closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as real,
        ):
            keys = set(made.executescript(scripts[path.stem]).execute(listing))
            assert keys == {key for key in real.execute(listing) if key[0] in dict(keys)}


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("source", "imported", "total"),
    [
        ("cases/layouts/grading_method", 1, 2),
        ("cases/layouts/inline_context", 2, 2),
        ("cases/layouts/parquet_rows", 1, 1),
        ("cases/layouts/renamed_question", 1, 1),
        ("cases/layouts/six_gym_layout", 1, 1),
        ("cases/layouts/synsql_layout", 2, 2),
        ("data/defog/sqlite/questions_gen_sqlite.csv", 210, 210),
        ("data/synsql/verl_rows_200.parquet", 200, 200),
    ],
)
async def test_real_layouts_import(run, shared, source, imported, total):
    tasks, skipped, _ = await run(shared / source)
    assert (len(tasks), len(tasks) + len(skipped)) == (imported, total), skipped


@pytest.mark.anyio
@pytest.mark.parametrize(("names", "masked"), [("a", True), ("ab", False)])
async def test_one_database_in_a_data_sets_layout_is_taken_for_your_own(run, tmp_path, names, masked):
    for name in names:
        (tmp_path / f"{name}.sql").write_text("CREATE TABLE t (email); INSERT INTO t VALUES ('ann@acme.com')")
    tasks, _, _ = await run(
        [{"db_id": name, "question": "Q", "evidence": "", "SQL": "SELECT 1"} for name in names]
    )
    assert (b"ann@acme.com" not in Path(tasks[0].database.path).read_bytes()) == masked
