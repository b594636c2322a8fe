"""Which labelled transactions train a model, which validate it and which test it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.counts import PARTS
from cypher.errors import TxsiftError
from ml.splits.label_history import LabelHistory
from ml.splits.target_history import TargetHistory, Targets
from ml.subgraph import ILLICIT, LICIT, UNKNOWN

RANDOM_CUTS = (0.7, 0.85)
PAPER_SEED = 42
PAPER_CUTS = (34, 41)
ELLIPTIC_STEPS = list(range(1, 50))

TRAINED_SHARE = 0.7  # of the labelled steps, unless the user says where training ends
VALIDATION_SHARE = 0.15  # of the steps up to there
MIN_VALIDATION_CASES = 50  # illicit ones, enough to fit a threshold on
ILLICIT_PER_LICIT = 5  # beyond this, the few licit labels cannot stand for ordinary traffic

_OR_RANDOM = "or use --split random, whose results are optimistic"


@dataclass(frozen=True)
class Split:
    """`rows` has the `id`, `step`, `row`, `label` and `part` of each labelled transaction.

    `until` is the last step whose labels a model may read. `history` says when those labels became
    known; without it, each was known at the end of its own step.
    """

    kind: Literal["temporal", "random"]
    rows: pd.DataFrame
    until: int
    seed: int = PAPER_SEED
    history: LabelHistory | None = None

    def ids(self) -> dict[str, list[str]]:
        return {part: self._of(part)["id"].tolist() for part in PARTS}

    def steps(self, *parts: str) -> list[int]:
        return sorted(map(int, self._of(*parts)["step"].unique()))

    @cached_property
    def positives_only(self) -> bool:
        """Whether the unlabelled must stand in for licit transactions in training."""
        return self.lacks_licit("train", "val")

    def lacks_licit(self, *parts: str) -> bool:
        return lacks_licit(self._of(*parts)["label"])

    def targets(
        self, txs: pd.DataFrame, step: int, *parts: str, unlabelled: bool = False
    ) -> NDArray[np.int8]:
        """What a model may learn of each of a step's transactions: UNKNOWN outside `parts`.

        With `unlabelled`, or with positives only, the parts' unlabelled transactions are LICIT.
        """
        return self._targets(self.rows[self.rows["step"] == step], txs, parts, unlabelled)

    def target_history(self, txs: Callable[[int], pd.DataFrame]) -> TargetHistory:
        """The targets that features may be drawn from, for `txs(step)` of each labelled step.

        A random split has validation rows in every step, so there only "train" is used.
        """
        parts = ("train",) if self.kind == "random" else ("train", "val")
        history = self.history or LabelHistory.undated(self._of(*parts))
        part_of = self.rows.set_index("id")["part"]

        def versions(step: int) -> Targets:
            of_step, step_txs, found = history.of_step(step), txs(step), {}
            for since in of_step.changes():
                rows = of_step.until(since).latest
                part = rows["id"].map(part_of) if self.kind == "random" else "train"
                found[since] = self._targets(rows.assign(part=part), step_txs, parts)
            return found

        usable = history.rows["id"].map(part_of).isin(parts) | (self.kind == "temporal")
        labels = LabelHistory(history.rows[usable])
        return TargetHistory({step: versions(step) for step in history.steps()}, labels)

    def without(self, *parts: str) -> Split:
        """This split with no trace of the labels of `parts`."""
        dropped, history = self._of(*parts), self.history
        if history is not None:
            history = LabelHistory(history.rows[~history.rows["id"].isin(dropped["id"])])
        return replace(self, rows=self.rows[~self.rows["part"].isin(parts)], history=history)

    def within_training(self) -> Split:
        """The training labels alone, divided again into "train" and "val". Any other is "test"."""
        if self.kind == "random":
            train = self._of("train").groupby("label")
            held = train.sample(frac=VALIDATION_SHARE, random_state=self.seed).index
            part = self.rows["part"].replace("val", "test").mask(self.rows.index.isin(held), "val")
            return replace(self, rows=self.rows.assign(part=part))
        kept = self.without("val", "test")
        inner, history = temporal(kept.rows, kept.steps("train")[-1]), kept.history
        if history is not None:
            history = LabelHistory(history.rows[history.rows["step"] <= inner.until])
        return replace(inner, seed=self.seed, history=history)

    def readable_steps(self) -> list[int]:
        """The steps that a fit reads: those that have, or once had, a label that it may use."""
        once = self.history.steps() if self.history else []
        return sorted({*once, *self.steps("train", "val")})

    def check(self) -> None:
        """Refuse a split that cannot train a model and fit its threshold."""
        needed = {"illicit": ILLICIT} | ({} if self.positives_only else {"licit": LICIT})
        for part, purpose in (("train", "train on"), ("val", "validate on")):
            for name, label in needed.items():
                if not (self._of(part)["label"] == label).any():
                    advice = f"train to a later step with --until, {_OR_RANDOM}"
                    raise TxsiftError(
                        f"the labels up to the end of training leave no {name} transaction to "
                        f"{purpose}; load more labels" + f", {advice}" * (self.kind == "temporal")
                    )

    def _of(self, *parts: str) -> pd.DataFrame:
        return self.rows[self.rows["part"].isin(parts)]

    def _targets(
        self,
        rows: pd.DataFrame,
        txs: pd.DataFrame,
        parts: tuple[str, ...],
        unlabelled: bool = False,
    ) -> NDArray[np.int8]:
        known = rows.set_index("id").reindex(txs["id"])
        inside, label = known["part"].isin(parts).to_numpy(), known["label"].to_numpy(float)
        # Nobody investigated a step with no label in these parts, so do not assume it is licit.
        if (unlabelled or self.positives_only) and inside.any():
            inside = inside | (np.isnan(label) & self._assigned_to(parts, txs["id"]))
        return np.where(inside, np.nan_to_num(label), UNKNOWN).astype(np.int8)

    def _assigned_to(self, parts: tuple[str, ...], ids: pd.Series[str]) -> NDArray[np.bool_]:
        """Whether each id falls in `parts` when unlabelled. Hashing makes that stable."""
        if self.kind == "temporal":
            return np.ones(len(ids), bool)
        draw = pd.util.hash_array(ids.to_numpy(object), hash_key=f"{self.seed:016d}") / 2.0**64
        return np.isin(np.array(PARTS)[np.searchsorted(RANDOM_CUTS, draw)], parts)


def lacks_licit(labels: pd.Series[int]) -> bool:
    return bool((labels == ILLICIT).sum() > ILLICIT_PER_LICIT * (labels == LICIT).sum())


def cut(labels: pd.DataFrame, train_until: int, val_until: int) -> Split:
    """Train up to the first step, validate up to the second, and test on the rest."""
    if train_until > val_until:
        raise TxsiftError(f"the cuts {train_until},{val_until} are out of order; swap them")
    part = np.searchsorted([train_until, val_until], labels["step"])
    return Split("temporal", labels.assign(part=np.array(PARTS)[part]), val_until)


def temporal(labels: pd.DataFrame, until: int) -> Split:
    """Validate on the last steps up to `until`, enough of them to hold a useful number of cases."""
    known = labels[labels["step"] <= until]
    cases = (known["label"] == ILLICIT).groupby(known["step"]).sum()
    if len(cases) < 2:
        return cut(labels, until, until)
    held = cases.iloc[::-1].cumsum().tolist()  # held[k]: the cases in the last k + 1 steps
    wanted = max(round(VALIDATION_SHARE * len(cases)), bisect_left(held, MIN_VALIDATION_CASES) + 1)
    # Training keeps half of the cases, if that leaves validation any.
    allowed = max(bisect_right(held, held[-1] / 2), bisect_left(held, 1) + 1)
    count = min(wanted, allowed, len(cases) - 1)
    return cut(labels, int(cases.index[-count - 1]), until)


def as_known(history: LabelHistory, until: int) -> Split:
    """The temporal split of the labels as they were at the end of `until`, tested on today's.

    It ends with the last step in which a label changed, so that the steps after it count as unseen.
    """
    known, today = history.until(until), history.latest
    until = max(known.changes(), default=until)
    labels = pd.concat([known.latest, today[today["step"] > until]], ignore_index=True)
    return replace(temporal(labels, until), history=known)


def shuffled(labels: pd.DataFrame, seed: int = PAPER_SEED) -> Split:
    """The leakage paper's stratified 70/15/15 split of the rows in file order."""
    from sklearn.model_selection import train_test_split

    def divide(rows: pd.DataFrame, share: float) -> list[pd.DataFrame]:
        return list(
            train_test_split(rows, test_size=share, stratify=rows["label"], random_state=seed)
        )

    require_labels(labels)
    try:
        train, rest = divide(labels, 0.3)
        val, _ = divide(rest, 0.5)
    except ValueError as error:
        illicit = int((labels["label"] == ILLICIT).sum())
        raise TxsiftError(
            f"{illicit} illicit and {len(labels) - illicit} licit labels are too few for a random "
            "split; load more labels"
        ) from error
    part = np.select([labels.index.isin(p.index) for p in (train, val)], PARTS[:2], PARTS[2])
    return Split("random", labels.assign(part=part), int(labels["step"].max()), seed)


def default_until(labels: pd.DataFrame, steps: list[int]) -> int:
    """Where training ends by default, so that later labelled steps remain to test on."""
    require_labels(labels)
    labelled = sorted(map(int, labels["step"].unique()))
    if steps == ELLIPTIC_STEPS and labelled[0] < PAPER_CUTS[0] < labelled[-1]:
        return PAPER_CUTS[0]
    # Training and validation need a step with a case each, even if that leaves none to test on.
    with_cases = sorted(map(int, labels.loc[labels["label"] == ILLICIT, "step"].unique()))
    return max(labelled[: max(int(TRAINED_SHARE * len(labelled)), 2)] + with_cases[:2])


def unchecked(
    history: LabelHistory,
    steps: list[int],
    kind: str,
    until: int | Literal["last"] | None,
    seed: int = PAPER_SEED,
) -> Split:
    """The partitions of `ml train`, any of which may be empty."""
    today = history.latest
    require_labels(today)
    if kind == "random":
        return replace(shuffled(today, seed), history=history)
    if until == "last":
        return replace(temporal(today, int(today["step"].max())), history=history)
    return as_known(history, default_until(today, steps) if until is None else until)


def for_training(
    labels: pd.DataFrame | LabelHistory,
    steps: list[int],
    kind: str,
    until: int | Literal["last"] | None,
    seed: int = PAPER_SEED,
) -> Split:
    """The partitions of `ml train`, checked. A random split and "last" use every label."""
    history = labels if isinstance(labels, LabelHistory) else LabelHistory.undated(labels)
    split = unchecked(history, steps, kind, until, seed)
    if kind != "random" and (count := len(split.steps("train", "val"))) < 2:
        later = ", train to a later step with --until" * bool(split.steps("test"))
        raise TxsiftError(
            f"a temporal split needs labels in two steps or more, and the training "
            f"period has them in {count}; load more steps{later}, {_OR_RANDOM}"
        )
    split.check()
    return split


def require_labels(labels: pd.DataFrame) -> None:
    if labels.empty:
        raise TxsiftError("the graph holds no labelled transaction; add labels with `txsift load`")
