"""What the readers stage, as plain values to compare."""

import numpy as np

from etl.files import read_all
from etl.tables import FEATURE_TABLES, SCHEMAS, staged
from tests.etl.replies import ROW_COLUMNS


def contents(tables):
    """Each table's rows in order. Feature rows are dictionaries, with None where blank."""
    found = {}
    for name in tables.given:
        columns = ROW_COLUMNS if name == "chain" else SCHEMAS[name]
        rows = tables.sql.table(name).select(*columns).fetchall()
        if name == "corrections":  # the labelled rows, without the details that they lack
            rows = [(*row[:2], *filter(None, row[2:])) for row in rows if row[1] is not None]
        if name in FEATURE_TABLES:
            matrix = tables.matrices[name]
            values = matrix.take(np.arange(matrix.rows))
            cells = np.where(np.isnan(values), None, values).tolist()
            rows = [(id, dict(zip(matrix.names, cells[slot], strict=True))) for id, slot in rows]
        found[name] = rows
    return found


def read(*paths, **options):
    with staged() as tables:
        read_all(paths, tables, **options)
        return contents(tables)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
