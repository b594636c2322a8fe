"""What became of each row of a load."""

from dataclasses import replace
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa

from cypher.support.words import counted
from etl.load.content import CHAIN_COLUMNS, EDGE_KEY, Content, beyond, differs
from etl.load.merging import Arrivals
from etl.load_result import FileReport
from etl.tables import FEATURE_TABLES, LINE_BITS, Tables


class Status(IntEnum):
    """A row that says several things takes the highest status of them."""

    UNCHANGED = 0
    OUTRANKED = 1
    NEW = 2
    CHANGED = 3
    UNPLACED = 4


def begin(tables: Tables) -> None:
    """After `placing`. The table `statuses` collects the rows that are not unchanged."""
    tables.fetch(f"""
        CREATE OR REPLACE TABLE statuses AS
        SELECT place, {Status.UNPLACED}::BIGINT AS status FROM unplaced;
        INSERT INTO statuses
        SELECT place, {Status.CHANGED} FROM defined SEMI JOIN moves USING (id) WHERE place NOTNULL
        UNION SELECT place, {Status.CHANGED} FROM hashes JOIN moves USING (id) WHERE old_id <> id
    """)


def of_step(before: Content, after: Content, new: Arrivals) -> pa.Table:
    """The `place` and `status` of a step's rows, but for its labels."""
    places, statuses = [np.empty(0, np.int64)], [np.empty(0, np.int64)]

    def note(rows: pd.DataFrame, status: object) -> None:
        places.append(rows["place"].to_numpy(np.int64))
        statuses.append(np.broadcast_to(np.asarray(status), len(rows)))

    def note_values(rows: pd.DataFrame, old: pd.DataFrame, now: pd.DataFrame) -> None:
        ids = pd.Index(rows["id"])
        old, now = old.reindex(ids, columns=now.columns), now.reindex(ids)
        had_any = old.notna().to_numpy(bool).any(axis=1)
        note(rows, differs(old, now) * np.where(had_any, Status.CHANGED, Status.NEW))

    for table, rows in new.tables.items():
        if rows.empty or "place" not in rows:
            continue
        if table in ("inputs", "outputs"):
            listed = rows.assign(spends=table == "inputs")
            outranked = listed["id"].isin(after.txs.index[after.txs["time"].notna()])
            note(beyond(listed[outranked], after.edges[EDGE_KEY]), Status.OUTRANKED)
            note(beyond(listed[~outranked], before.edges[EDGE_KEY]), Status.NEW)
        elif before.txs.empty:
            note(rows, Status.NEW)
        elif table == "steps":
            note(rows[~rows["id"].isin(before.txs.index)], Status.NEW)
        elif table == "flows":
            note(beyond(rows.assign(by_hash=False), before.links), Status.NEW)
        elif table in FEATURE_TABLES:
            note_values(rows, before.features, after.features[new.features[table].columns])
        elif table == "hashes":
            note_values(rows, before.txs, after.txs[["hash"]])
        else:
            note_values(rows, before.txs, after.txs[CHAIN_COLUMNS])
            scraped = rows["id"].isin(before.txs.index[before.txs["time"].notna()])
            edited = pd.concat(
                [_edited(before.edges, after.edges), _edited(before.links, after.links)]
            )
            note(rows[scraped & rows["id"].isin(edited)], Status.CHANGED)
    return pa.table({"place": np.concatenate(places), "status": np.concatenate(statuses)})


def _edited(old: pd.DataFrame, now: pd.DataFrame) -> pd.Series[str]:
    return pd.concat([beyond(old, now), beyond(now, old)])["id"]


def reports(tables: Tables, overruled: list[tuple[str, int, int]]) -> list[FileReport]:
    """Each file's report with its counts, once `statuses` has every step's rows."""
    found = {file: replace(one, notes=[*one.notes]) for file, one in tables.files.items()}
    staged = "".join(f" UNION ALL SELECT place, 0 AS status FROM {name}" for name in tables.given)
    counts = tables.fetch(f"""
        SELECT place >> {LINE_BITS}, status, count(*), min(place) & {2**LINE_BITS - 1}
        FROM (SELECT place, max(status) AS status FROM (FROM statuses{staged})
              GROUP BY place)
        GROUP BY ALL ORDER BY ALL
    """)
    for number, status, count, first in counts:
        report = found[tables.file_of(number)]
        if status == Status.OUTRANKED:
            report.skip(count, "the chain gives their transactions other addresses")
        else:
            setattr(report, Status(status).name.lower(), count)
        if status == Status.UNPLACED:
            report.notes.append(
                f"A transaction that is not loaded is named in {counted(count, 'row')}, "
                f"first in row {first}."
            )
    for file, count, first in overruled:
        found[file].notes.append(
            f"Another decision outranks the label of {counted(count, 'row')}, first in row "
            f"{first}. `txsift label` shows a transaction's history, and records a new decision."
        )
    return list(found.values())
