"""The workspace's last load, so that loading the same files again need not read them."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import msgspec

from cypher.graph import Graph
from cypher.support.files import version_of, whole
from etl.load_result import LoadResult
from etl.options import LoadOptions
from flows.settings import Settings

SETTLED_SECONDS = 2  # some file systems keep times no finer, so a newer file may change unseen


@dataclass(frozen=True)
class LastLoad:
    """`again` is the result of the same `request`, while the graph's `content` is the same."""

    request: str
    content: str
    again: LoadResult


def request_of(paths: Sequence[Path], options: LoadOptions) -> str | None:
    """Changes with the options and with any file. None if it must be loaded."""
    if options.replace or options.dry_run:
        return None
    named, files = [*paths, *filter(None, [options.only])], []
    try:
        for file in (one for path in named for one in (path, *sorted(path.rglob("*")))):
            if file.is_file():
                if time.time() - file.stat().st_ctime < SETTLED_SECONDS:
                    return None
                files.append((file, file.resolve(), version_of(file)))
    except OSError:  # the load will say why
        return None
    return hashlib.sha256(repr((version("txsift"), options, named, files)).encode()).hexdigest()


def recall(settings: Settings, request: str | None) -> LastLoad | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        last = msgspec.json.decode(_file(settings).read_bytes(), type=LastLoad)
        return last if last.request == request else None
    return None


def remember(settings: Settings, graph: Graph, request: str | None, result: LoadResult) -> None:
    """Call it while still the graph's writer."""
    if not request or (content := graph.content_version()) is None:
        return
    files = [
        replace(one, new=0, changed=0, unchanged=one.new + one.changed + one.unchanged)
        for one in result["files"]
    ]
    again: LoadResult = {
        **result,
        "new_transactions": 0,
        "changed_steps": 0,
        "unchanged_steps": result["changed_steps"] + result["unchanged_steps"],
        "deleted": dict.fromkeys(result["deleted"], 0),
        "new_rule_alerts": None if result["new_rule_alerts"] is None else 0,
        "files": files,
    }
    with whole(_file(settings)) as draft:
        draft.write_bytes(msgspec.json.encode(LastLoad(request, content, again)))


def _file(settings: Settings) -> Path:
    return settings.path("last-load.json")
