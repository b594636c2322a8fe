"""The manual agrees with itself and with the code."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
from markdown_it import MarkdownIt

from cypher.explore import NAMES
from docs import generate

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
MARKDOWN = MarkdownIt("commonmark").enable("table")


def inline_tokens(page):
    blocks = MARKDOWN.parse(page.read_text("utf-8"))
    return [token for block in blocks for token in block.children or ()]


def relative_links(page):
    """The file and the anchor of each link or image that stays within the repository."""
    for token in inline_tokens(page):
        link = token.attrGet("href") or token.attrGet("src")
        if link and "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    blocks = MARKDOWN.parse(page.read_text("utf-8"))
    headings = (blocks[n + 1].content for n, b in enumerate(blocks) if b.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in relative_links(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_the_pages_that_the_code_names_exist():
    sources = [
        path
        for folder in ("benchmarks", "cypher", "docker", "etl", "flows", "ml")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".html", ".yaml", ".dockerignore")
    ]
    named = {
        page
        for path in sources
        for page in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))
    }
    assert named and {page for page in named if not (ROOT / page).exists()} == set()


def test_the_modules_and_files_that_the_manual_names_exist():
    pages = (page for page in PAGES if page.name != "CHANGELOG.md")
    code = {t.content for page in pages for t in inline_tokens(page) if t.type == "code_inline"}
    names = [re.match(r"(cypher|etl|flows|ml|tests)(\.(?!parquet)\w+)+", text) for text in code]
    paths = [re.fullmatch(r"(cypher|docs|etl|flows|ml|tests)/[a-z_/.-]+", text) for text in code]
    assert any(names) and any(paths)
    for name in filter(None, names):
        resolve_name(name[0])
    assert [path[0] for path in paths if path and not (ROOT / path[0]).exists()] == []


@pytest.mark.parametrize("page", generate.PAGES)
def test_a_generated_page_is_current(page):
    written = (generate.REFERENCE / page).read_text("utf-8")
    assert written == generate.render(page), "run `python docs/generate.py`"


def test_every_saved_query_is_described():
    page = (ROOT / "docs/reference/queries.md").read_text("utf-8")
    assert [name for name in NAMES if f"`{name}`" not in page] == []
