"""What the README and the docs point to must exist."""

import ast
import re
from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

from snippets import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    return [urlsplit(url) for token in inline if (url := token.attrs.get("href") or token.attrs.get("src"))]


def anchors(page):
    """As GitHub makes them."""
    headings = [text.content for start, text in pairwise(tokens(page)) if start.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    def is_broken(link):
        target = page.parent / link.path if link.path else page
        return not target.exists() or (link.fragment and link.fragment not in anchors(target))

    assert [link.geturl() for link in links(page) if not link.scheme and is_broken(link)] == []


def test_the_readme_leads_to_every_page():
    linked = {link.path for link in links(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in PAGES if page.parent != ROOT} - linked == set()


@each_page
def test_every_nox_session_that_is_named_exists(page):
    noxfile = ast.parse((ROOT / "noxfile.py").read_text(encoding="utf-8"))
    sessions = {node.name for node in noxfile.body if isinstance(node, ast.FunctionDef)}
    assert set(re.findall(r"nox -s ([a-z]\w*)", page.read_text(encoding="utf-8"))) - sessions == set()
