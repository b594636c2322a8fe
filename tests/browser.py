"""Driving Neo4j Browser in headless Chromium."""

from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from cypher.explore import NAMES, saved
from tests.builders import build

COLOURS = {
    "bad": "#c0392b",
    "good": "#23804a",
    "unknown": "#b4bcc6",
    "till": "#1f5fa8",
    "purse": "#f0a830",
    "pot": "#8e44ad",
}
PATIENCE = 120_000


@contextmanager
def browser_page(graph, chromium, stays_local=True):
    """Fills the graph. No request reaches another host and, if `stays_local`, none may be made."""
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
    assert not (stays_local and outside)


def log_in(page, password):
    page.get_by_test_id("password").fill(password)
    page.get_by_test_id("connect").click()
    page.get_by_test_id("password").wait_for(state="detached")


def draw_a_favourite(page):
    """Each drawn node's caption and colour."""
    page.get_by_test_id("navigationFavorites").click()
    page.get_by_test_id("expandFolder-txsift").click()
    for name in NAMES:
        expect(page.get_by_test_id(f"scriptTitle-{saved(name).title}")).to_have_count(1)
    page.get_by_test_id("expandFolder-txsift pictures").click()
    page.get_by_test_id(f"scriptTitle-{saved('neighbourhood').title}: a picture").click()
    expect(page.get_by_test_id("activeEditor")).to_contain_text("neighbourhood", timeout=PATIENCE)
    page.get_by_test_id("editor-Run").click()
    nodes = page.locator("g.node")
    expect(nodes).to_have_count(len(COLOURS), timeout=PATIENCE)
    return {
        node.text_content().strip(): node.locator("circle.b-outline").get_attribute("fill")
        for node in nodes.all()
    }


def drop_files(page, paths):
    for file in map(Path, paths):
        dropped = page.evaluate_handle(
            """([name, bytes]) => {
              const dropped = new DataTransfer();
              dropped.items.add(new File([new Uint8Array(bytes)], name));
              return dropped;
            }""",
            [file.name, list(file.read_bytes())],
        )
        page.get_by_test_id("main").dispatch_event("drop", {"dataTransfer": dropped})
