"""Neo4j Browser in headless Chromium, on the tests' own server."""

import re
import webbrowser
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cypher.browser import link_to
from cypher.explore import NAMES, saved
from tests.browser import COLOURS, PATIENCE, browser_page, draw_a_favourite, log_in
from tests.builders import rows


@pytest.fixture
def page(graph, chromium):
    with browser_page(graph, chromium) as page:
        yield page


def test_browser_logs_in_and_draws_a_saved_query(txsift, server, graph, page, monkeypatch):
    monkeypatch.delenv("TXSIFT_NEO4J_URI")
    [(home,)] = rows(graph, "CALL dbms.listConfig('server.directories.neo4j_home') YIELD value")
    monkeypatch.setenv("TXSIFT_WORKSPACE", str(Path(home).parent))
    keep = Path(home) / "keep"
    was_kept, opened = keep.exists(), []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    said = txsift("db", "browser").stdout
    assert keep.exists()
    if not was_kept:
        keep.unlink()

    assert opened == re.findall(r"http://\S+", said)
    assert server.password not in said
    page.goto(opened[0])
    page.goto(opened[0])  # a second visit must not double the favourites
    log_in(page, Path(re.search("in the file (.*)", said)[1]).read_text())
    page.get_by_text("The txsift graph").wait_for()
    page.get_by_test_id("styleResetButton").wait_for()
    page.get_by_test_id("nextSlide").click()
    assert page.locator("pre.runnable").first.text_content() == saved(NAMES[0]).as_table()
    assert draw_a_favourite(page) == COLOURS

    page.goto(link_to(opened[0], "bad"))
    expect(page.get_by_test_id("activeEditor")).to_contain_text('"bad"', timeout=PATIENCE)
