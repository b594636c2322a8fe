"""Steps of the graph as files for other tools: Parquet tables, and heterographs beside them.

docs/how-to/export.md describes every column.
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from cypher.counts import PARTS
from cypher.derive import derive
from cypher.errors import ChangedGraphError, EmptyGraphError, TxsiftError
from cypher.graph import Graph
from cypher.support.files import whole
from cypher.support.threads import each_step, progress
from ml import export
from ml.export.heterographs import heterograph, save_dgl, save_pyg
from ml.features import ADDRESS_FEATURES, named_features
from ml.optional import require_dgl
from ml.outputs import check_folder
from ml.splits import Split
from ml.subgraph import ADDRESS_TYPES, AMOUNT_COLUMNS, Subgraph

FORMAT = 1

type Format = Literal["parquet", "dgl", "pyg"]
type Memo = Callable[[str, Callable[[], Any]], Any]


@dataclass(frozen=True)
class Exported:
    folder: Path
    steps: list[int]
    rows: dict[str, int]  # of each table


def check_export(folder: Path, format: Format) -> None:
    """Refuse what can be refused without the graph."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TxsiftError(f"{folder} is in use; name a new or empty folder with --out")
    check_folder(folder)
    check_folder(folder.resolve().parent)  # where it is written, before it gets its name
    if format == "dgl":
        require_dgl("--format dgl")


def write_dataset(
    graph: Graph,
    folder: Path,
    steps: Sequence[int],
    scope: str = "all",
    format: Format = "parquet",
    split: Split | None = None,
    memo: Memo = lambda key, compute: compute(),
) -> Exported:
    """Write `steps` to a new folder, one at a time. PyG's files have masks for `split`.

    `memo` is that of a store, which spares reading a step that an earlier export has read.
    """
    if not steps:
        raise EmptyGraphError
    check_export(folder, format)
    derive(graph)
    before, names = _digests(graph, max(steps)), export.feature_names(graph)

    def read(step: int) -> tuple[Subgraph, pd.DataFrame | None]:
        subgraph = export.subgraph(graph, step, scope, names)
        return subgraph, None if names else named_features(subgraph)

    def prepare(step: int) -> tuple[Subgraph, pd.DataFrame, dict[str, pd.DataFrame]]:
        subgraph, features = memo(f"export-{scope}-{step}", partial(read, step))
        if features is None:
            features = pd.DataFrame(subgraph.features, columns=names, copy=False)
        return subgraph, features, _tables(subgraph, features)

    counts: Counter[str] = Counter()
    with whole(folder.resolve()) as draft, ExitStack() as files:
        draft.mkdir()
        writers = {}
        prepared = files.enter_context(closing(each_step(prepare, steps, threads=2)))
        for subgraph, features, tables in progress(prepared, "Exporting", steps):
            path = draft / f"step-{subgraph.step}"
            if format == "dgl":
                save_dgl(path.with_suffix(".bin"), heterograph(subgraph, features, counts))
            if format == "pyg":
                save_pyg(
                    path.with_suffix(".pt"),
                    heterograph(subgraph, features, counts),
                    subgraph,
                    split,
                )
            for name, frame in tables.items():
                table = pa.Table.from_pandas(frame, preserve_index=False)
                if name not in writers:
                    file, repeats = draft / f"{name}.parquet", name != "features" or not names
                    writer = ParquetWriter(file, table.schema, use_dictionary=repeats)
                    writers[name] = files.enter_context(writer)
                if table.schema.names != writers[name].schema.names:
                    raise ChangedGraphError
                writers[name].write_table(table)
                counts[name] += len(table)
        if _digests(graph, max(steps)) != before:
            raise ChangedGraphError
        about = {
            "format": FORMAT,
            "scope": scope,
            "steps": list(steps),
            "window_days": graph.window_days,
            "features": list(features.columns),
            "address_features": ADDRESS_FEATURES,
        }
        if split:
            about["split"] = {"kind": split.kind, **{part: split.steps(part) for part in PARTS}}
        (draft / "export.json").write_text(json.dumps(about, indent=2))
    return Exported(folder, list(steps), dict(counts))


def _digests(graph: Graph, last: int) -> dict[int, str]:
    """Earlier steps count too: addresses carry their history."""
    return {step: digest for step, digest in graph.digests().items() if step <= last}


def _tables(subgraph: Subgraph, features: pd.DataFrame) -> dict[str, pd.DataFrame]:
    txs = subgraph.txs.drop(columns=["verdict", "hops", "history"])
    adds, edges = subgraph.adds, subgraph.edges
    ids, flows, parents = txs["id"].array, subgraph.flows, subgraph.parents
    inside = {"source": ids[flows["source"]], "target": ids[flows["target"]]}
    earlier = {"source": parents["parent_id"].array, "target": ids[parents["tx"]]}
    tables = {
        "transactions": txs.astype(dict.fromkeys(("row", *AMOUNT_COLUMNS), "Int64")).assign(
            time=pd.to_datetime(txs["time"], unit="s", utc=True).dt.as_unit("ms")
        ),
        "addresses": adds.assign(type=pd.array(ADDRESS_TYPES, "str")[subgraph.address_types]),
        "edges": pd.DataFrame(
            {
                "id": ids[edges["tx"]],
                "address": adds["address"].array[edges["add"]],
                "direction": pd.array(np.where(edges["spends"], "IN", "OUT"), "str"),
                "value": edges["value"].astype("Int64"),
            }
        ),
        "flows": pd.concat(
            [
                pd.DataFrame(inside).assign(source_step=subgraph.step),
                pd.DataFrame(earlier).assign(source_step=parents["parent_step"].array),
            ]
        ),
    }
    for table in tables.values():
        table.insert(0, "step", subgraph.step)
    return tables | {"features": pd.concat([txs["id"], features], axis=1)}
