"""Rewrites the generated tables of the reference from the code: `python docs/generate.py`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer.main
from pydantic import SecretStr

from flows.cli import app
from flows.settings import Settings
from ml.features import CATALOGUE

REFERENCE = Path(__file__).parent / "reference"
MARKER = "<!-- The rest of this page is written by docs/generate.py. -->"

SETTINGS = {
    "workspace": "The folder for the database, the scrape cache, saved runs and reports.",
    "neo4j_uri": "[Your own Neo4j](../how-to/server.md#use-your-own-server), in place of the "
    "workspace's.",
    "neo4j_user": "The user on that server.",
    "neo4j_password": "That user's password.",
    "neo4j_database": "The database on that server. If unset, the server's default.",
    "browser_url": "Where links open Neo4j Browser. If unset, the workspace's, or port 7474 of "
    "your own server.",
    "desk_host": "The address that [the desk](../how-to/desk.md) listens on. Change it only "
    "inside a container.",
    "desk_port": "Its port. If unset, 8750, or any free one if that is taken.",
    "desk_password": "Its password. If unset, one is generated in `desk/password`.",
    "heap_mb": "The heap limit of the workspace's Neo4j. If unset, a quarter of memory.",
    "page_cache_mb": "The limit of its page cache. If unset, a quarter of memory.",
    "linger_seconds": "How long it stays up after the last command, so that the next need not "
    "wait for it. 0 stops it at once.",
    "device": "Where networks are trained: `cpu`, `cuda`, `cuda:1`, or `auto` for a GPU if one "
    "works.",
    "maven_mirror": "Where Neo4j's jars are downloaded from. If unset, Maven Central.",
    "dask_scheduler": "The scheduler of [a Dask cluster](../how-to/cluster.md).",
    "esplora_url": "The API of an Esplora server [to scrape](../how-to/scrape.md).",
    "node_url": "The RPC address of a Bitcoin Core node to scrape.",
    "scrape_user": "The user on that Esplora or node, if its URL names none.",
    "scrape_password": "That user's password.",
    "scrape_rate": "Such as `5/s`, `700/hour` or `none`. If unset, [the server's known limit]"
    "(scraping.md#request-rates).",
}


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


def command_sections(command, name: str, parent=None) -> Iterator[str]:
    context = command.context_class(command, info_name=name, parent=parent)
    if hasattr(command, "commands"):
        for child_name, child in command.commands.items():
            yield from command_sections(child, child_name, context)
        return
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"## `{context.command_path}`\n\n{command.help}\n\n```text\n{usage}\n```"
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    if rows := [(f"`{syntax}`", " ".join(meaning.split())) for syntax, meaning in records]:
        yield table(["Argument or option", "Meaning"], rows)


def commands() -> str:
    return "\n\n".join(command_sections(typer.main.get_command(app), "txsift"))


def settings() -> str:
    rows = []
    for name, field in Settings.model_fields.items():
        unset = field.default in (None, SecretStr(""))
        default = "" if unset else f"`{field.default}`"
        rows.append((f"`TXSIFT_{name.upper()}`", default, SETTINGS[name]))
    return table(["Variable", "Default", "Meaning"], rows)


def features() -> str:
    rows = ((f"`{one.name}`", one.title, one.group) for one in CATALOGUE.values())
    return table(["Name", "Title", "Group"], rows)


PAGES = {"commands.md": commands, "settings.md": settings, "features.md": features}


def render(page: str) -> str:
    """The page's own introduction, followed by what the code says now."""
    introduction, _ = (REFERENCE / page).read_text("utf-8").split(MARKER)
    return f"{introduction}{MARKER}\n\n{PAGES[page]()}\n"


if __name__ == "__main__":
    for page in PAGES:
        (REFERENCE / page).write_text(render(page), "utf-8")
