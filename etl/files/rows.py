"""A recognised table's rows, into the staged tables."""

import pyarrow as pa
import pyarrow.compute as pc

from cypher.support.words import counted
from etl.files import cells
from etl.files.label_dates import DateReader
from etl.files.labels import LabelReader
from etl.files.layouts import Layout
from etl.files.sheets import Column
from etl.tables import Tables

_USED_AS = {"known": "date known", "input": "input address", "output": "output address"}
AS_FEATURES = "To use its numbers as model inputs, load it with `--as features`."


def stage(layout: Layout, tables: Tables) -> None:
    sheet, stager = layout.sheet, _Stager(layout, tables)
    # Numbers that might have a point between thousands must be seen as they were written.
    for columns in sheet.batches(() if sheet.delimiter == ";" else layout.features.values()):
        stager.add(columns)
    stager.labels.finish()
    stager.numbers.finish()

    report = tables.report(sheet.entry.name)
    report.kind, report.unused_columns = layout.kind, layout.unused
    used = {at: _USED_AS.get(role, role) for role, at in layout.roles.items()}
    used |= dict.fromkeys(layout.features.values(), "feature")
    report.columns = {sheet.names[at]: used[at] for at in sorted(used)}
    report.skip(stager.without_address, "the address is blank")
    if layout.title_rows:
        report.notes.append(f"Took {counted(layout.title_rows, 'row')} at the top for a title.")
    if layout.unused_numbers:
        report.notes.append(AS_FEATURES)


class _Stager:
    """Holds what one file's earlier batches have shown of its labels, dates and numbers."""

    def __init__(self, layout: Layout, tables: Tables) -> None:
        self.layout, self.tables, self.file = layout, tables, layout.sheet.entry.name
        roles = layout.roles
        self.labels = LabelReader(layout.sheet.names[roles["label"]] if "label" in roles else "")
        self.dates, self.numbers = DateReader(), cells.Numbers(layout.sheet.delimiter)
        self.without_address = 0

    def add(self, columns: list[Column]) -> None:
        given = {role: columns[at] for role, at in self.layout.roles.items()}
        lines = columns[0].lines
        if self.layout.kind == "edges":
            source, target = cells.ids(given["parent"]), cells.ids(given["child"])
            self._add("flows", pa.table({"source": source, "target": target, "line": lines}))
            return
        ids, hashes = keys(given)
        rows = pa.table({"id": ids, "line": lines})
        # A table of features or addresses that is keyed by hash asks for no transaction.
        if hashes is not None and ("id" in given or self.layout.kind in ("hashes", "labels")):
            self._add("hashes", rows.append_column("hash", hashes).filter(pc.is_valid(hashes)))
        if self.layout.kind == "addresses":
            self._addresses(rows, given)
        if "step" in given:
            self._add("steps", rows.append_column("step", cells.steps(given["step"])))
        if "label" in given:
            self._labels(rows, given)
        if self.layout.kind == "features":
            self._features(rows, columns)

    def _add(self, table: str, rows: pa.Table) -> None:
        self.tables.add(table, self.file, rows)

    def _addresses(self, rows: pa.Table, given: dict[str, Column]) -> None:
        """A blank address, as of a coinbase input, makes no node: it would join strangers."""
        blank = pa.repeat(True, len(rows))
        for role in given.keys() & {"input", "output"}:
            addresses = cells.optional(given[role], cells.addresses)
            self._add(f"{role}s", rows.append_column("address", addresses).drop_null())
            blank = pc.and_(blank, pc.is_null(addresses))
        self.without_address += blank.true_count

    def _labels(self, rows: pa.Table, given: dict[str, Column]) -> None:
        label, category = self.labels.read(given["label"])
        rows = rows.append_column("label", label)
        if self.layout.kind == "classes":
            self._add("classes", rows)
            return
        if "category" in given:
            category = pc.coalesce(cells.optional(given["category"], cells.texts), category)
        rows = rows.append_column("category", category)
        for role in given.keys() & {"source", "author", "note"}:
            rows = rows.append_column(role, cells.optional(given[role], cells.texts))
        if dates := given.get("known"):
            used = pc.if_else(pc.is_valid(label), dates.cells, "")
            dates = Column(dates.file, dates.name, used, dates.lines)
            rows = rows.append_column("known", cells.optional(dates, self.dates.read))
        self._add("corrections", rows)

    def _features(self, rows: pa.Table, columns: list[Column]) -> None:
        if not columns[-1].name:
            filled = pc.not_equal(pc.utf8_trim_whitespace(columns[-1].cells), "")
            columns[-1].refuse(filled, "{} is in a column that has no name; name it in a header")
        features = self.layout.features
        values = self.numbers.read([columns[at] for at in features.values()], len(rows))
        table = "step_features" if "step" in self.layout.roles else "own_features"
        self.tables.add_features(table, self.file, rows, list(features), values)


def keys(given: dict[str, Column]) -> tuple[pa.Array, pa.Array | None]:
    """Each row's id, which is its hash if it has no other, and its hash."""
    if "hash" not in given:
        return cells.ids(given["id"]), None
    if "id" not in given:
        hashes = cells.hashes(given["hash"])
        return hashes, hashes
    hashes = cells.optional(given["hash"], cells.hashes)
    ids = pc.coalesce(cells.optional(given["id"], cells.ids), hashes)
    given["id"].refuse(pc.is_null(ids), "the id and the hash are blank; fill one in")
    return ids, hashes
