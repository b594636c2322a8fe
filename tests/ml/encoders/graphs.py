"""Small steps for the encoders' tests, built without a database."""

import numpy as np

from ml.encoders import Example
from tests.ml import subgraphs


def subgraph(txs, edges=(), flows=(), step=1):
    """`edges` are (tx, address number, spends), and `flows` are (source, target)."""
    edges = dict.fromkeys(map(tuple, edges))
    inputs, outputs = ([(tx, a) for tx, a, spends in edges if spends == side] for side in (1, 0))
    return subgraphs.subgraph(txs, flows, inputs, outputs, step=step)


def random_subgraph(random, txs, addresses, edges, step=1):
    """Addresses take the three types in turn, and the low-numbered ones are busier."""
    address = (addresses * random.random(edges) ** 2).astype(int)
    spends = np.where(address % 3 == 2, random.integers(2, size=edges), address % 3)
    edges = np.column_stack([random.integers(txs, size=edges), address, spends])
    return subgraph(txs, edges, random.integers(txs, size=(txs, 2)), step)


def random_example(seed, step=1, part="train", txs=150):
    """It has an address too busy for HAN to list, transactions with none, and equal rows."""
    random = np.random.default_rng([seed, step])
    graph = random_subgraph(random, txs, 30, 2 * txs, step)
    features = random.integers(4, size=(txs, 3)).astype(np.float32)
    labels = (features[:, 0] + random.normal(size=txs) > 2).astype(np.int8)
    return Example(graph, features, **({part: labels} if part else {}))
