"""Neo4j Browser in headless Chromium, on the tests' own server."""

import re
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from cypher.explore import NAMES, saved
from tests.builders import build, rows

COLOURS = {
    "bad": "#c0392b",
    "good": "#23804a",
    "unknown": "#b4bcc6",
    "till": "#1f5fa8",
    "purse": "#f0a830",
    "pot": "#8e44ad",
}
PATIENCE = 120_000


@pytest.fixture
def page(graph, chromium):
    """A page that fails its test if it asks anything of another host. It never gets an answer."""
    build(
        graph,
        steps={"bad": 1, "good": 1, "unknown": 1},
        classes={"bad": 1, "good": 0},
        inputs=[("bad", "purse"), ("good", "purse"), ("unknown", "pot")],
        outputs=[("bad", "till"), ("bad", "pot")],
    )
    outside = []

    def elsewhere(url):
        return urlsplit(url).hostname != "127.0.0.1"

    with chromium.new_context() as context:
        context.set_default_timeout(PATIENCE)
        context.route(elsewhere, lambda route: (outside.append(route.request.url), route.abort()))
        page = context.new_page()
        page.on("websocket", lambda socket: elsewhere(socket.url) and outside.append(socket.url))
        yield page
    assert outside == []


def log_in(page, password):
    page.get_by_test_id("password").fill(password)
    page.get_by_test_id("connect").click()
    page.get_by_text("The txsift graph").wait_for()
    page.get_by_test_id("styleResetButton").wait_for()


def draw_a_favourite(page):
    """Each drawn node's caption and colour."""
    page.get_by_test_id("navigationFavorites").click()
    page.get_by_test_id("expandFolder-txsift").click()
    for name in NAMES:
        expect(page.get_by_test_id(f"scriptTitle-{saved(name).title}")).to_have_count(1)
    page.get_by_test_id(f"scriptTitle-{saved('neighbourhood').title}").click()
    expect(page.get_by_test_id("activeEditor")).to_contain_text("neighbourhood", timeout=PATIENCE)
    page.get_by_test_id("editor-Run").click()
    nodes = page.locator("g.node")
    expect(nodes).to_have_count(len(COLOURS), timeout=PATIENCE)
    return {
        node.text_content().strip(): node.locator("circle.b-outline").get_attribute("fill")
        for node in nodes.all()
    }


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
    page.get_by_test_id("nextSlide").click()
    assert page.locator("pre.runnable").first.text_content() == saved(NAMES[0]).text
    assert draw_a_favourite(page) == COLOURS


def test_any_other_browser_takes_the_files(txsift, server, page):
    said = txsift("db", "browser").stdout
    assert server.uri in said
    assert server.password not in said
    page.goto(f"{server.browser}?dbms={server.uri.replace('://', '://neo4j@')}")
    log_in(page, server.password)
    page.get_by_test_id("styleResetButton").click()
    for file in map(Path, said.split()[-2:]):
        dropped = page.evaluate_handle(
            """([name, bytes]) => {
              const dropped = new DataTransfer();
              dropped.items.add(new File([new Uint8Array(bytes)], name));
              return dropped;
            }""",
            [file.name, list(file.read_bytes())],
        )
        page.get_by_test_id("main").dispatch_event("drop", {"dataTransfer": dropped})
    assert draw_a_favourite(page) == COLOURS
