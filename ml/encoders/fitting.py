"""Fitting an encoder. One time step is one exact mini-batch, and one is in memory at a time."""

import copy
import math
from collections.abc import Iterable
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
from ml.encoders.adam import Adam
from ml.encoders.batches import Batch, Example
from ml.encoders.encoder import Encoder
from ml.encoders.network import Network
from ml.encoders.registry import ENCODERS
from ml.encoders.scaling import moments
from ml.optional import Unavailable
from ml.subgraph import ILLICIT, LICIT, UNKNOWN

MOST_TARGETS = 8_000  # of each class in one step; each still attends to all of its instances
MIN_UPDATES = 10  # an epoch goes over few steps several times, so that it means as much
MOST_UPDATES = 2_000  # and many steps get fewer epochs


@dataclass(frozen=True)
class Training:
    """Training stops after `epochs`, or `patience` epochs after the best validation loss.

    The default `device` is CUDA where there is one, for MAGNN: DGL's wheels run on the CPU only.
    """

    seed: int = 0
    epochs: int = 20
    patience: int = 3
    device: str | None = None


def fit(
    name: str,
    examples: Iterable[Example],
    training: Training | None = None,
    scratch: Path | None = None,
) -> Encoder:
    """Fit the encoder `name` to `examples`, which come in step order and are read once.

    With no validation labels, every epoch runs. Batches wait in a folder under `scratch`.
    """
    entry, training = ENCODERS[name], training or Training()
    cuda = torch.cuda.is_available() and not entry.needs_dgl
    with TemporaryDirectory(dir=scratch) as folder, torch.random.fork_rng(devices=[]):
        course = _Course(entry.network(), Path(folder))
        for example in examples:
            course.add(example)
        if not 0 < course.illicit < course.labelled:
            raise TxsiftError(
                f"{entry.title} needs illicit and other transactions to train on; load more labels"
            )
        if entry.needs_addresses and not course.addresses:
            raise Unavailable(
                f"{entry.title} needs addresses, and the training transactions have none; "
                "get them with `txsift fetch` or `txsift scrape`"
            )
        torch.manual_seed(training.seed)
        widths = course.tx_moments.shape[1], course.address_moments.shape[1]
        encoder = Encoder(name, *widths, course.addresses)
        encoder.tx_scaler.fit(course.tx_moments)
        encoder.address_scaler.fit(course.address_moments)
        encoder.to(training.device or ("cuda" if cuda else "cpu"))
        return _train(encoder, course, training).cpu().eval()


class _Lesson(NamedTuple):
    step: int
    path: Path
    labels: NDArray[np.float32]


@dataclass
class _Course:
    """The batches on disk, and what the training ones add up to."""

    network: type[Network]
    folder: Path
    train: list[_Lesson] = field(default_factory=list)
    val: list[_Lesson] = field(default_factory=list)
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
            batch = self._keep(example, train, self.train)
            self.tx_moments += moments(batch.txs)
            self.address_moments += moments(batch.adds)
            self.addresses |= len(batch.adds) > 0
            self.labelled += int((train != UNKNOWN).sum())
            self.illicit += int((train == 1).sum())
        elif self.network.sequential:
            self._keep(example, absent, self.train)
        if (val != UNKNOWN).any():
            self._keep(example, val, self.val)

    def _keep(self, example: Example, labels: NDArray[np.integer], part: list[_Lesson]) -> Batch:
        rows = np.flatnonzero(labels != UNKNOWN)
        batch = Batch.of(example, rows, self.network)
        path = self.folder / str(len(self.train) + len(self.val))
        batch.save(path)
        part.append(_Lesson(example.subgraph.step, path, labels[rows].astype(np.float32)))
        return batch

    def loss(self, encoder: Encoder, lesson: _Lesson) -> Tensor:
        """Summed over the batch. The rare class counts for more, halfway to balance."""
        _, logits = encoder(Batch.load(lesson.path))
        weight = logits.new_tensor(math.sqrt((self.labelled - self.illicit) / self.illicit))
        labels = logits.new_tensor(lesson.labels)
        return binary_cross_entropy_with_logits(logits, labels, reduction="sum", pos_weight=weight)


def _capped(labels: NDArray[np.integer]) -> NDArray[np.integer]:
    """A step is one update however many labels it has, so a sample of very many does as well."""
    labels, random = np.array(labels), np.random.default_rng(0)
    for label in (LICIT, ILLICIT):
        labels[random.permutation(np.flatnonzero(labels == label))[MOST_TARGETS:]] = UNKNOWN
    return labels


def _train(learner: Encoder, course: _Course, training: Training) -> Encoder:
    """Steps differ so much that the weights swing with each. Their moving average is the result."""
    taught = [lesson for lesson in course.train if len(lesson.labels)]
    last = max(lesson.step for lesson in taught + course.val)
    lessons = [lesson for lesson in course.train if lesson.step <= last]
    passes = math.ceil(MIN_UPDATES / len(taught))
    optimiser, random = Adam(learner), np.random.default_rng(training.seed)
    average, updates = [parameter.detach().clone() for parameter in learner.parameters()], 0
    best, history = learner, []
    title = f"Training {ENCODERS[learner.name].title}"
    epochs = min(training.epochs, math.ceil(MOST_UPDATES / (passes * len(taught))))
    for epoch in tqdm(range(1, epochs + 1), title, disable=None, leave=False):
        for _ in range(passes):
            if not course.network.sequential:
                random.shuffle(lessons)
            learner.network.restart()
            for lesson in lessons:
                loss = course.loss(learner, lesson)
                if len(lesson.labels):
                    # By the mean batch size, so that a row counts the same in a small step.
                    optimiser.step(loss * len(taught) / course.labelled)
                    updates += 1
                    for mean, parameter in zip(average, learner.parameters(), strict=True):
                        mean.lerp_(parameter.detach(), 1 / min(updates, passes * len(taught)))
        candidate = copy.deepcopy(learner)
        candidate.epochs = epoch
        for mean, parameter in zip(average, candidate.parameters(), strict=True):
            parameter.detach().copy_(mean)
        if course.val:
            history.append(_validation_loss(candidate, course))
        if not course.val or history[-1] == min(history):
            best = candidate
        elif epoch - best.epochs >= training.patience:
            break
    best.history = history
    _settle(best, course)
    return best


@torch.no_grad()
def _validation_loss(encoder: Encoder, course: _Course) -> float:
    total = sum(float(course.loss(encoder.eval(), lesson)) for lesson in course.val)
    return total / sum(len(lesson.labels) for lesson in course.val)


@torch.no_grad()
def _settle(encoder: Encoder, course: _Course) -> None:
    """What the network noted during an epoch came from changing weights. Note it once more."""
    encoder.train().network.restart()
    for lesson in course.train:
        encoder(Batch.load(lesson.path))
