"""Writing the difference between what a step holds and what it should hold."""

from collections import defaultdict
from itertools import batched

import pandas as pd

from cypher.graph import Run
from etl.load.content import Content
from etl.load.dated_writing import BatchWrite
from etl.load.difference import VALUES_AT_ONCE, Difference, cells, distinct


def write(run: Run, step: int, before: Content, after: Content, dated: bool) -> None:
    """Both contents are a whole numbered step, or the same part of a dated one."""
    if dated:
        BatchWrite(step, before, after)(run)
    else:
        write_step(run, step, before, after)


def write_step(
    run: Run, step: int, before: Content, after: Content, loaded: str | None = None
) -> bool:
    """Turn a whole step into `after`, and record `loaded`, the digest of the rows that asked.

    Returns whether anything changed.
    """
    difference = Difference.between(before, after)
    unused = distinct(difference.deleted_edges["address"])
    if len(unused):
        unused = unused.difference(distinct(after.edges["address"]))
    difference.delete(run, step, unused.tolist())
    for query, rows in difference.transaction_queries():
        run(query, step=step, rows=rows)
    if len(difference.new_edges):
        addresses = distinct(difference.new_edges["address"])
        known = addresses.isin(before.edges["address"])
        run(
            "load/edges",
            step=step,
            stored_addresses=addresses[known].tolist(),
            nodes=[],
            new_addresses=addresses[~known].tolist(),
            **difference.edge_parameters(addresses[known].append(addresses[~known])),
        )
    reshaped = difference.changes_structure
    run("load/record", step=step, facts=step_facts(after, loaded), reshaped=reshaped)
    return difference.changes_anything


def step_facts(content: Content, loaded: str | None) -> dict[str, object]:
    return {
        "size": len(content.txs),
        "digest": content.digest(),
        "loaded": loaded,
        "file_columns": list(content.file_features),
        "own_columns": list(content.own_features),
    }


def write_records(run: Run, records: pd.DataFrame) -> None:
    """Give each of these transactions these label records, in place of those that it has."""
    columns = {name: cells(records[name]) for name in records if records[name].count()}
    histories = defaultdict(list)
    for row in zip(*columns.values(), strict=True):
        record = dict(zip(columns, row, strict=True))
        histories[record.pop("id")].append(record)
    for rows in batched(histories.items(), VALUES_AT_ONCE // 10, strict=False):
        run("labels/write", rows=list(rows))
