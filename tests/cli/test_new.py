import tomllib

import pytest

from command_line import sqldojo
from sqldojo import load_pack


def test_a_new_pack_passes_check_at_once(tmp_path):
    done = sqldojo("new", "music school", cwd=tmp_path)
    assert "sqldojo check './music school'" in done.stderr
    assert load_pack(tmp_path / "music school").name == "music_school"
    assert "0 errors, 0 warnings" in sqldojo("check", "./music school", cwd=tmp_path).stdout


def test_it_works_in_a_fresh_repository_under_any_name(tmp_path):
    (folder := tmp_path / "数据.v2" / ".git").mkdir(parents=True)
    sqldojo("new", ".", "--rules", "sql_explore", cwd=folder.parent)
    pack = load_pack(folder.parent)
    assert (pack.name, pack.rules) == ("数据.v2", "sql_explore")
    project = tomllib.loads((folder.parent / "pyproject.toml").read_text())["project"]
    assert project["name"].isascii() and project["entry-points"]["sqldojo"][pack.name].isidentifier()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["."], "not an empty folder"),
        (["tasks.toml"], "not an empty folder"),
        (["sql_arena"], "already installed"),
        (["fresh", "--name", 'a"b'], "Give a --name"),
        (["fresh", "--rules", "sql_arna"], "Did you mean 'sql_arena'?"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, arguments, words):
    (mine := tmp_path / "tasks.toml").write_text("mine")
    assert words in sqldojo("new", *arguments, cwd=tmp_path, status=1).stderr
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"
