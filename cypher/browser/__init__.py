"""What txsift adds to Neo4j Browser: a style, a guide and the saved queries as favourites."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import quote
from zipfile import ZipFile

from cypher.explore import NAMES, saved
from cypher.support.files import whole, write_whole

START_PAGE = "txsift/start.html"  # under /browser/

_AROUND = "OPTIONAL MATCH edge = (t)-[:IN|OUT|FLOWS_TO]-()\nRETURN t, edge LIMIT 60"
_HERE = Path(__file__).parent


def with_txsift_pages(original: Path, cache: Path) -> Path:
    """A copy of Browser's jar, in the folder `cache`, that also has txsift's pages.

    Neo4j serves the first browser/ folder on its classpath and no other, and only a page of
    Browser's own origin can add favourites to it.
    """
    favourites = [
        {"id": f"{folder}-{name}", "folder": folder, "content": text}
        for folder, name, text in _favourites()
    ]
    slides = "".join(
        f"<slide><h3>{escape(query.title)}</h3>"
        f'<pre class="code runnable">{escape(query.as_table())}</pre></slide>'
        for query in map(saved, NAMES)
    )
    pages = {
        "start.html": _text("start.html"),
        "favourites.json": json.dumps(favourites),
        "guide.html": Template(_text("guide.html")).substitute(queries=slides),
        "style.grass": _text("style.grass"),
    }
    path = cache / hashlib.sha256(json.dumps(pages).encode()).hexdigest()[:16] / original.name
    if not path.exists():
        with whole(path) as draft:
            shutil.copyfile(original, draft)
            with ZipFile(draft, "a") as copy:
                for name, text in pages.items():
                    copy.writestr(f"browser/txsift/{name}", text)
    return path


def write_files(folder: Path) -> list[Path]:
    """Write the style and the favourites as files, which any Browser imports by drag and drop."""
    style, queries = folder / "txsift.grass", folder / "txsift-queries.zip"
    write_whole(style, _text("style.grass"))
    with whole(queries) as draft, ZipFile(draft, "w") as archive:
        for group, name, text in _favourites():
            archive.writestr(f"{group}/{name}.cypher", text)
    return [style, queries]


def _favourites() -> Iterator[tuple[str, str, str]]:
    """The folder, name and text of each."""
    for query in map(saved, NAMES):
        yield "txsift", query.name, query.as_table()
        yield "txsift pictures", query.name, query.as_picture()


def link_to(browser: str, tx: str) -> str:
    """Opens Browser with a query that draws this transaction. A JSON string is a Cypher literal."""
    text = f"MATCH (t:Tx {{id: {json.dumps(tx)}}})\n{_AROUND}"
    return f"{browser}{'&' if '?' in browser else '?'}cmd=edit&arg={quote(text, safe='')}"


def _text(name: str) -> str:
    return (_HERE / name).read_text("utf-8")
