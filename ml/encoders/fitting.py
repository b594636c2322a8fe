"""Fitting an encoder. One time step is one exact mini-batch, and one is in memory at a time."""

import copy
import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from cypher.errors import TxsiftError
from ml.encoders.batches import Batch, Example
from ml.encoders.device import training_device
from ml.encoders.encoder import Encoder
from ml.encoders.network import Network
from ml.encoders.registry import ENCODERS, EncoderEntry
from ml.encoders.scaling import moments
from ml.model_settings import Settings
from ml.network_settings import TrainingSettings
from ml.optional import Unavailable
from ml.subgraph import ILLICIT, LICIT, UNKNOWN, UNLABELLED

MAX_TARGETS = 8_000  # of each class in one step; each still attends to all of its instances
MIN_UPDATES = 10  # in an epoch; with fewer steps than this, an epoch passes over them again
MAX_UPDATES = 2_000  # for each 20 epochs; with very many steps, training gets fewer epochs


_DEFAULT = TrainingSettings()
_one_fit = threading.Lock()


@dataclass(frozen=True)
class Training:
    """Training stops after `epochs`, or `patience` epochs after the best validation loss.

    The default `device` is that of TXSIFT_DEVICE, but for DGL, whose wheels run on the CPU only.
    `shape` has further arguments of the network's class.
    """

    seed: int = 0
    epochs: int = _DEFAULT.epochs
    patience: int = _DEFAULT.patience
    device: str | None = None
    learning_rate: float = _DEFAULT.learning_rate
    weight_decay: float = _DEFAULT.weight_decay
    shape: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, entry: EncoderEntry, settings: Settings, seed: int) -> Training:
        """From those of `settings` that are the encoder's."""
        given = settings.model_dump(include=set(entry.settings.model_fields), exclude_unset=True)
        own = {key: given.pop(key) for key in TrainingSettings.model_fields if key in given}
        return cls(seed, **own, shape=given)


def fit(
    name: str,
    examples: Iterable[Example],
    training: Training | None = None,
    scratch: Path | None = None,
    entry: EncoderEntry | None = None,
) -> Encoder:
    """Fit the encoder `name` to `examples`, which come in step order and are read once.

    With no validation labels, every epoch runs. Batches are stored under `scratch` meanwhile.
    """
    entry, training = entry or ENCODERS[name], training or Training()
    with TemporaryDirectory(dir=scratch) as folder:
        batches = _BatchFiles(entry.network(), Path(folder))
        for example in examples:
            batches.add(example)
        if not 0 < batches.illicit < batches.labelled:
            raise TxsiftError(
                f"{entry.title} needs illicit and other transactions to train on; load more labels"
            )
        if entry.needs_addresses and not batches.addresses:
            raise Unavailable(
                f"{entry.title} needs addresses, and the training transactions have none; "
                "get them with `txsift fetch` or `txsift scrape`"
            )
        widths = batches.tx_moments.shape[1], batches.address_moments.shape[1]
        with _seeded(training.seed, batches.network.threads):
            encoder = Encoder(name, *widths, batches.addresses, training.shape, entry)
            encoder.tx_scaler.fit(batches.tx_moments)
            encoder.address_scaler.fit(batches.address_moments)
            encoder.to(training.device or ("cpu" if entry.needs_dgl else training_device()))
            return _train(encoder, batches, training, entry.title).cpu().eval()


@contextmanager
def _seeded(seed: int, threads: int | None) -> Iterator[None]:
    """PyTorch's generator and threads belong to the process, so one fit has them at a time."""
    with _one_fit, torch.random.fork_rng(devices=[]):
        before = torch.get_num_threads()
        torch.manual_seed(seed)
        torch.set_num_threads(threads or before)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def new_optimiser(module: torch.nn.Module, training: Training) -> torch.optim.AdamW:
    return torch.optim.AdamW(
        module.parameters(), training.learning_rate, weight_decay=training.weight_decay, fused=True
    )


class _SavedBatch(NamedTuple):
    step: int
    path: Path
    labels: NDArray[np.float32]
    weights: NDArray[np.floating] | None


@dataclass
class _BatchFiles:
    """The batches on disk, with the feature moments and label counts of the training ones."""

    network: type[Network]
    folder: Path
    train: list[_SavedBatch] = field(default_factory=list)
    val: list[_SavedBatch] = field(default_factory=list)
    tx_moments: Any = 0
    address_moments: Any = 0
    addresses: bool = False
    labelled: int = 0
    illicit: int = 0

    def add(self, example: Example) -> None:
        step, absent = example.subgraph.step, np.full(len(example.subgraph.txs), UNKNOWN)
        if self.network.sequential and self.train and step <= self.train[-1].step:
            raise ValueError(f"step {step} comes after step {self.train[-1].step}")
        parts = (example.train, example.val)
        train, val = (absent if part is None else _capped(part) for part in parts)
        if (train != UNKNOWN).any():
            batch = self._save(example, train, self.train)
            self.tx_moments += moments(batch.txs)
            self.address_moments += moments(batch.adds)
            self.addresses |= len(batch.adds) > 0
            self.labelled += int(np.isin(train, (ILLICIT, LICIT)).sum())
            self.illicit += int((train == 1).sum())
        elif self.network.sequential:
            self._save(example, absent, self.train)
        if (val != UNKNOWN).any():
            self._save(example, val, self.val)

    def _save(
        self, example: Example, labels: NDArray[np.integer], part: list[_SavedBatch]
    ) -> Batch:
        rows = np.flatnonzero(labels != UNKNOWN)
        batch = Batch.of(example, rows, self.network)
        path = self.folder / str(len(self.train) + len(self.val))
        batch.save(path)
        weights = None if example.weights is None else example.weights[rows]
        targets = labels[rows].astype(np.float32)
        part.append(_SavedBatch(example.subgraph.step, path, targets, weights))
        return batch

    def loss(self, encoder: Encoder, saved: _SavedBatch) -> Tensor:
        """Summed over the batch."""
        embeddings, logits = encoder(Batch.load(saved.path))
        labels = logits.new_tensor(saved.labels)
        if saved.weights is None:
            ratio = math.sqrt((self.labelled - self.illicit) / self.illicit)
            weights = torch.where(labels == ILLICIT, ratio, 1.0)
        else:
            weights = logits.new_tensor(saved.weights)
        loss = _cross_entropy(logits, labels == ILLICIT, weights * (labels != UNLABELLED))
        if self.network.learns_from_unlabelled:
            loss += _cross_entropy(encoder.head(embeddings)[:, 1], labels != LICIT, weights)
        return loss


def _cross_entropy(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, truth.float(), weights, reduction="sum")


def _capped(labels: NDArray[np.integer]) -> NDArray[np.integer]:
    """Keep at most MAX_TARGETS labels of each class. A step gives only one update anyway."""
    labels, random = np.array(labels), np.random.default_rng(0)
    for label in (LICIT, ILLICIT, UNLABELLED):
        labels[random.permutation(np.flatnonzero(labels == label))[MAX_TARGETS:]] = UNKNOWN
    return labels


def _train(encoder: Encoder, batches: _BatchFiles, training: Training, title: str) -> Encoder:
    """Returns a moving average of the weights, since they change sharply from step to step."""
    with_labels = [saved for saved in batches.train if len(saved.labels)]
    last = max(saved.step for saved in with_labels + batches.val)
    schedule = [saved for saved in batches.train if saved.step <= last]
    passes = math.ceil(MIN_UPDATES / len(with_labels))
    optimiser, random = new_optimiser(encoder, training), np.random.default_rng(training.seed)
    average, updates = [parameter.detach().clone() for parameter in encoder.parameters()], 0
    best, history = encoder, []
    most = MAX_UPDATES * max(training.epochs / _DEFAULT.epochs, 1)
    epochs = min(training.epochs, math.ceil(most / (passes * len(with_labels))))
    for epoch in tqdm(range(1, epochs + 1), f"Training {title}", disable=None, leave=False):
        for _ in range(passes):
            if not batches.network.sequential:
                random.shuffle(schedule)
            encoder.network.restart()
            for saved in schedule:
                loss = batches.loss(encoder, saved)
                if len(saved.labels):
                    optimiser.zero_grad()
                    # Divide by the mean batch size, so that a row counts the same in any step.
                    (loss * len(with_labels) / batches.labelled).backward()  # type: ignore[no-untyped-call]
                    optimiser.step()
                    updates += 1
                    for mean, parameter in zip(average, encoder.parameters(), strict=True):
                        mean.lerp_(parameter.detach(), 1 / min(updates, passes * len(with_labels)))
        candidate = copy.deepcopy(encoder)
        candidate.epochs = epoch
        for mean, parameter in zip(average, candidate.parameters(), strict=True):
            parameter.detach().copy_(mean)
        if batches.val:
            history.append(_validation_loss(candidate, batches))
        if not batches.val or history[-1] == min(history):
            best = candidate
        elif epoch - best.epochs >= training.patience:
            break
    best.history = history
    _refresh_state(best, batches)
    return best


@torch.no_grad()
def _validation_loss(encoder: Encoder, batches: _BatchFiles) -> float:
    total = sum(float(batches.loss(encoder.eval(), saved)) for saved in batches.val)
    return total / sum(len(saved.labels) for saved in batches.val)


@torch.no_grad()
def _refresh_state(encoder: Encoder, batches: _BatchFiles) -> None:
    """Recompute the state that the network accumulates in training, with the final weights."""
    encoder.train().network.restart()
    for saved in batches.train:
        encoder(Batch.load(saved.path))
