import re
from pathlib import Path
from typing import get_args

from sqldojo import BUG_KINDS, Manifest, TaskRecord
from sqldojo_adapters.authoring import check_pack
from sqldojo_adapters.authoring.findings import ErrorCode, WarningCode

PAGE = (Path(__file__).parents[2] / "docs" / "packs.md").read_text("utf-8")


def test_every_field_finding_and_kind_is_documented():
    names = Manifest.__struct_fields__ + TaskRecord.__struct_fields__ + BUG_KINDS
    names += get_args(ErrorCode) + get_args(WarningCode)
    assert [name for name in names if f"`{name}`" not in PAGE] == []


def test_the_example_pack_is_clean(tmp_path):
    for name, content in re.findall(r"```\w+\n(?:#|--) (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (tmp_path / name).write_text(content)
    report = check_pack(tmp_path)
    assert report.tasks == 1
    assert report.clean, str(report)
