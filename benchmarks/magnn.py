"""A MAGNN epoch against the same equations per instance in DGL.

The workload is steps 1-34 of the small data in scope labelled, with 165 and 8 random features. Each
step takes a forward pass, a backward pass and an Adam update. Both sides start from the same
weights. An epoch is charged its share of building the index arrays, which a training does once.
"""

import pickle
import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, leaky_relu

from benchmarks.data import Data
from benchmarks.measure import Row, Timing, agree, timed
from ml import export
from ml.encoders import EMBEDDING_WIDTH, Encoder, Example
from ml.encoders.batches import Batch
from ml.encoders.fitting import Training, new_optimiser
from ml.encoders.magnn import MAGNN
from ml.encoders.metapaths import Instances
from ml.encoders.network import ATTENTION_WIDTH, HEADS, HIDDEN, Indices, Layout, elu
from ml.optional import require_dgl
from ml.subgraph import ADDRESS_TYPES, Subgraph

TX_WIDTH, ADDRESS_WIDTH = 165, 8


def run(data: Data) -> Iterator[Row]:
    with data.graph(None if data.size == "small" else data.folder_of("small")) as graph:
        steps = [export.subgraph(graph, step, "labelled") for step in range(1, 35)]
    ours, theirs = (_in_own_process(data, steps, network) for network in (MAGNN, PerInstance))
    (our_losses, our_rise), (their_losses, their_rise) = ours.result, theirs.result
    agree(np.allclose(our_losses, their_losses, rtol=1e-3), True, "the loss of each step")
    note = (
        f"training adds {our_rise:,.0f} MB against {their_rise:,.0f} MB to the imported libraries"
    )
    yield Row("MAGNN epoch", ours, "per instance in DGL", theirs, "2", note)


class PerInstance(MAGNN):
    """The same parameters, with a node for each instance and DGL's fused attention kernels."""

    @staticmethod
    def layout(subgraph: Subgraph, rows: Indices) -> Layout:
        layout = MAGNN.layout(subgraph, rows)
        for metapath in ADDRESS_TYPES:
            found = Instances.of(layout, metapath)
            a = np.repeat(found.addresses, np.diff(found.target_starts))
            left = pd.DataFrame({"v": found.target_slots, "a": a})
            a = np.repeat(found.addresses, np.diff(found.member_starts))
            triples = left.merge(pd.DataFrame({"a": a, "u": found.members})).sort_values("v")
            layout[metapath] = np.ascontiguousarray(triples.to_numpy().T)
        return layout

    def forward(self, txs: Tensor, adds: Tensor, layout: Layout) -> Tensor:
        dgl, h, outputs = require_dgl("This benchmark"), self.tx(txs), []
        readout = self.readout.view(3, HEADS, HIDDEN, -1).transpose(0, 1).flatten(0, 2)
        for index, metapath in enumerate(ADDRESS_TYPES):
            targets = torch.tensor(Instances.of(layout, metapath).targets)
            output = h.new_zeros(len(layout["rows"]), readout.shape[1])
            if len(targets):
                v, a, u = torch.tensor(layout[metapath])
                r1, r2 = self.relations[index]
                t = (adds @ self.address[index, :-1] + self.address[index, -1]).index_select(0, a)
                h_v, h_u = h.index_select(0, targets[v]), h.index_select(0, u)
                encoded = torch.cat([h_v + t * r1, t, h_u + t * r2], 1)
                graph = dgl.heterograph({("instance", "of", "Tx"): (torch.arange(len(v)), v)})
                logits = leaky_relu(encoded @ self.heads[index].flatten(0, 1))
                alpha = dgl.ops.edge_softmax(graph, logits)
                heads = dgl.ops.u_mul_e_sum(graph, encoded[:, None], alpha[:, :, None])
                output = output.index_copy(0, targets, elu(heads).flatten(1) @ readout)
            outputs.append(output)
        keys, values = torch.stack(outputs).split([ATTENTION_WIDTH, EMBEDDING_WIDTH], 2)
        return elu((self.metapaths(keys)[:, None, None] * values).sum(0) + self.bias)


def _in_own_process(data: Data, steps: list[Subgraph], network: type[MAGNN]) -> Timing:
    """Train in a process of its own. A fork server's child does not inherit this one's peak."""
    path = data.new_folder() / "steps"
    path.write_bytes(pickle.dumps(steps))
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(_train, path, network, data.repeats).result()


def _train(path: Path, network: type[MAGNN], repeats: int) -> Timing:
    """The result is each step's loss in the first epoch, and the memory added since the imports."""
    if network is PerInstance:
        require_dgl("This benchmark")
    imported = _peak_megabytes()
    random, batches, losses = np.random.default_rng(0), [], []
    preparing = 0.0
    for step in pickle.loads(path.read_bytes()):
        txs = random.standard_normal((len(step.txs), TX_WIDTH), np.float32)
        adds = random.standard_normal((len(step.adds), ADDRESS_WIDTH), np.float32)
        rows = np.flatnonzero(step.has_addresses)
        built = timed(partial(Batch.of, Example(step, txs, address_features=adds), rows, network))
        batch, preparing = built.result, preparing + built.seconds
        batches.append((batch, torch.tensor(step.txs["label"].to_numpy(np.float32)[rows])))
    torch.manual_seed(0)
    encoder = Encoder("magnn", TX_WIDTH, ADDRESS_WIDTH, True)
    encoder.network = network(TX_WIDTH, ADDRESS_WIDTH)
    optimiser = new_optimiser(encoder, Training())

    def epoch(batches: list[tuple[Batch, Tensor]] = batches) -> None:
        for batch, labels in batches:
            loss = binary_cross_entropy_with_logits(encoder(batch)[1], labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())

    epoch(batches[:1])  # loads the compiled code
    seconds = timed(epoch, repeats).seconds + preparing / Training().epochs
    peak = _peak_megabytes()
    return Timing(seconds, peak, (losses[1 : 1 + len(batches)], peak - imported))


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20
