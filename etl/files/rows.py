"""A recognised table's rows, into the staged tables."""

import pyarrow as pa
import pyarrow.compute as pc

from cypher.errors import InputError
from etl.files import cells
from etl.files.layouts import Layout
from etl.files.sheets import Column
from etl.tables import Tables


def stage(layout: Layout, tables: Tables) -> None:
    roles, entry = layout.roles, layout.sheet.entry
    if roles.keys() == {"id"} and not layout.features:
        cause = "has ids alone; add a column of labels, hashes or features"
        raise InputError(entry.name, None, cause)
    labels = cells.Labels(layout.sheet.names[roles["label"]] if "label" in roles else "")
    numbers = cells.Numbers()
    for columns in layout.sheet.batches(layout.features.values()):
        if "source" in roles:
            ends = {end: cells.ids(columns[roles[end]]) for end in ("source", "target")}
            tables.add("flows", entry.name, pa.table({**ends, "line": columns[0].lines}))
        else:
            _transactions(layout, columns, tables, labels, numbers)
    labels.finish()


def _transactions(
    layout: Layout,
    columns: list[Column],
    tables: Tables,
    labels: cells.Labels,
    numbers: cells.Numbers,
) -> None:
    entry = layout.sheet.entry
    given = {role: columns[at] for role, at in layout.roles.items()}
    ids = cells.ids(given["id"]) if "id" in given else cells.hashes(given["hash"])
    rows = pa.table({"id": ids, "line": columns[0].lines})

    def add(table: str, name: str, values: pa.Array, keep_null: bool = False) -> None:
        batch = rows.append_column(name, values)
        tables.add(table, entry.name, batch if keep_null else batch.filter(pc.is_valid(values)))

    for role in given.keys() & {"input", "output"}:
        add(f"{role}s", "address", cells.addresses(given[role]))
    if "step" in given:
        add("steps", "step", cells.steps(given["step"]))
    if "label" in given:
        if "classes" in entry.basename and cells.plain(given["label"].name) == "class":
            add("classes", "label", labels.read(given["label"]), keep_null=True)
        else:
            add("corrections", "label", labels.read(given["label"]))
    if "hash" in given and _lists_hashes(layout):
        add("hashes", "hash", cells.hashes(given["hash"]))
    if "step" in given or layout.features:
        if not columns[-1].name:
            filled = pc.not_equal(pc.utf8_trim_whitespace(columns[-1].cells), "")
            columns[-1].refuse(filled, "{} is in a column that has no name; name it in a header")
        values = numbers.read([columns[at] for at in layout.features.values()], len(rows))
        table = "step_features" if "step" in given else "own_features"
        tables.add_features(table, entry.name, rows, list(layout.features), values)


def _lists_hashes(layout: Layout) -> bool:
    """Whether the table says which transactions are wanted, and not only something about them."""
    name = layout.sheet.entry.basename
    about = layout.roles.keys() & {"input", "output", "step"} or "feature" in name
    return "id" in layout.roles or not (about or "classes" in name)
