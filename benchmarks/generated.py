"""A folder of Elliptic's five files at another size. Scores on made-up features mean nothing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

FEATURES, CLASSES = "elliptic_txs_features.csv", "elliptic_txs_classes.csv"
COLUMNS, CAUSES = 165, 24
PUBLISHED_ROWS = {"AddrTx_edgelist.csv": 477_117, "TxAddr_edgelist.csv": 837_124}
ID_STRIDE = 10**9  # above every id


def write(target: Path, source: Path, copies: int, seed: int) -> None:
    """With 0 copies, the graph without features. Otherwise each copy follows the last in time.

    A copy has 165 features and as many address edges as Elliptic++, made up if `source` lacks them.
    """
    target.mkdir()
    random = np.random.default_rng(seed)
    rows = pd.read_csv(source / FEATURES, header=None, engine="pyarrow")
    names = (CLASSES, "elliptic_txs_edgelist.csv", *PUBLISHED_ROWS)
    tables = {name: pd.read_csv(source / name, dtype={"class": str}) for name in names}
    illicit = rows[0].map(tables[CLASSES].set_index("txId")["class"]).eq("1").to_numpy()
    with (target / FEATURES).open("wb") as out:
        for copy in range(max(copies, 1)):
            shift, values = copy * ID_STRIDE, rows.iloc[:, 2:].to_numpy()
            if values.shape[1] != COLUMNS and copies:
                values = _features(illicit, random)
            columns = [
                rows[0] + shift,
                rows[1] + copy * rows[1].max(),
                *values.T[: copies * COLUMNS],
            ]
            table = pa.table(columns, names=[*map(str, range(len(columns)))])
            pyarrow.csv.write_csv(table, out, pyarrow.csv.WriteOptions(include_header=False))
            for name, frame in tables.items():
                if copies and name in PUBLISHED_ROWS:
                    frame = _padded(frame, PUBLISHED_ROWS[name], f"{name[:2]}{copy}", random)
                frame = frame.assign(**(frame.filter(like="txId") + shift))
                frame.to_csv(target / name, mode="a", header=not copy, index=False)


def _features(illicit: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Standardised, correlated and skewed, as Elliptic's are. Half have only a few values."""
    causes = random.standard_normal((len(illicit), CAUSES)) + 0.6 * illicit[:, None]
    noise = random.standard_normal((len(illicit), COLUMNS))
    values = np.exp(causes[:, np.arange(COLUMNS) % CAUSES] + noise / 2)
    values[:, ::2] = values[:, ::2].round()
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _padded(edges: pd.DataFrame, rows: int, tag: str, random: np.random.Generator) -> pd.DataFrame:
    """With addresses that are used once."""
    [column], count = edges.columns.difference(["txId"]), max(rows - len(edges), 0)
    extra = {
        "txId": random.choice(edges["txId"].unique(), count),
        column: [f"once-{tag}-{number:022d}" for number in range(count)],
    }
    return pd.concat([edges, pd.DataFrame(extra)])
