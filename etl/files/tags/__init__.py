"""Lists of addresses, into the staged table `tags`. Each format gives the same records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from cypher.errors import InputError
from cypher.investigate.categories import category_of
from cypher.support.words import counted
from etl import addresses
from etl.files import cells
from etl.files.entries import Entry
from etl.files.label_dates import DateReader
from etl.files.sheets import Column
from etl.files.tags import published
from etl.files.tags import tables as plain
from etl.files.tags.record import Record
from etl.load_result import FileReport
from etl.tables import TAGS, Tables

SUFFIXES = (".yaml", ".yml", ".xml")
BATCH = 20_000
_BITCOIN = ("", "btc", "xbt", "bitcoin")


def stage(entry: Entry, tables: Tables, asked: bool) -> bool:
    """Whether the file is a list of addresses. If that is `asked` for, any table of them is."""
    if (found := published.records(entry)) is not None:
        _stage(entry, tables, found, strict=False)
    elif table := plain.recognise(entry, asked):
        _stage(entry, tables, table.records(), strict=True)
        table.describe(tables.report(entry.name))
    else:
        return False
    return True


def _stage(entry: Entry, tables: Tables, records: Iterable[Record], strict: bool) -> None:
    """A user's own list is `strict`: a mistyped address in it stops the load."""
    report, dates = tables.report(entry.name), DateReader()
    report.kind = "tags"
    for batch in batched(_of_bitcoin(records, report, strict), BATCH, strict=False):
        columns = dict(zip(Record._fields, zip(*batch, strict=True), strict=True))
        lines = np.array(columns["line"])
        texts = {
            name: Column(entry.name, name, pa.array(columns[name], pa.string()), lines)
            for name in TAGS
        }
        rows = {name: cells.optional(texts[name], cells.texts) for name in TAGS if name != "known"}
        rows["known"] = cells.optional(texts["known"], dates.read)
        tables.add("tags", entry.name, pa.table({**rows, "line": lines}))


def _of_bitcoin(records: Iterable[Record], report: FileReport, strict: bool) -> Iterator[Record]:
    others, first = Counter[str](), dict[str, Record]()
    for record in records:
        address, currency = addresses.bare(record.address), record.currency.strip()
        if currency.lower() not in _BITCOIN:
            kind = currency[:20].upper()
        elif addresses.is_bitcoin(address):
            yield record._replace(address=address)
            continue
        elif addresses.is_like_any(address) and not addresses.is_like_bitcoin(address):
            kind = "another currency"
        elif strict:
            cause = "check it for a typing error, and for changed letter case"
            raise InputError(
                report.file, record.line, f"{address[:80]!r} is no Bitcoin address; {cause}"
            )
        else:
            kind = "no valid address"
        others[kind] += 1
        first.setdefault(kind, record)
    named = (
        f"{count:,} {kind} ({first[kind].address[:60]!r}{', ...' * (count > 1)})"
        for kind, count in others.most_common()
    )
    report.skip(others.total(), f"not Bitcoin's: {'; '.join(named)}")


def source_of(file: str) -> str:
    """A list is known by its file's name, so that a new version of it corrects the old."""
    return PurePosixPath(file).name.removesuffix(".gz").removesuffix(".zst")


def settle(tables: Tables, category: str | None, name: str | None) -> None:
    """Give every staged tag a category and a name.

    `category` is for those whose list does not say. It also replaces the one category of a single
    list, as when a mixer is sanctioned.
    """
    for file in tables.lists:
        words = tables.fetch(
            "SELECT category, count(*), min(line) FROM tags WHERE file = ? GROUP BY ALL ORDER BY 3",
            file,
        )
        meant = {word: category_of(word) for word, _, _ in words}
        if category and len(tables.lists) == 1 == len(set(meant.values())):
            meant = dict.fromkeys(meant)
        if unsaid := [(word, count, line) for word, count, line in words if not meant[word]]:
            count, (word, _, line) = sum(row[1] for row in unsaid), unsaid[0]
            if not category:
                has = f"the category {word!r}" if word else "no category"
                cause = (
                    f"has {has}, which does not say whether its address is illicit "
                    f"({counted(count, 'row')} in all); add --category, such as sanctions, "
                    "darknet or exchange"
                )
                raise InputError(file, line, cause)
            tables.report(file).notes.append(
                f"{counted(count, 'row')} took the category {category}."
            )
        tables.fetch(
            """UPDATE tags SET name = coalesce($1, name, $2),
                   category = coalesce(($3::TEXT[])[list_position($4::TEXT[], category)], $5)
               WHERE file = $6""",
            *(
                name,
                PurePosixPath(source_of(file)).stem,
                [*meant.values()],
                [*meant],
                category,
                file,
            ),
        )
