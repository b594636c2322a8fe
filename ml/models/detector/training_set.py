"""One fit of a detector's parts on some labels, and its scores."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import pandas as pd

from ml.features import MAGNN_LOGIT
from ml.models.detector.adapting import recent_trees
from ml.models.detector.blend import Blend
from ml.models.detector.boosting import FITS_AT_ONCE, BoostedTrees, boost
from ml.models.detector.inputs import InputBuilder, Inputs
from ml.models.detector.sampling import Sample, sample, with_unlabelled
from ml.models.detector.settings import FlowModelSettings, TreeSettings
from ml.splits.target_history import Targets
from ml.subgraph import ILLICIT, UNLABELLED

if TYPE_CHECKING:
    from ml.encoders import Encoder


class Fit(NamedTuple):
    blend: Blend
    encoder: Encoder | None


@dataclass(frozen=True)
class TrainingSet:
    """What is fitted, and on which inputs. A part whose share or ceiling is 0 is left out."""

    builder: Inputs
    delays: dict[int, int]  # of each training step's label features
    settings: TreeSettings
    seed: int
    adapts: bool = False
    network_share: float = 0
    ceiling: float = 0
    checks_ceiling: bool = False  # drop it if it lowers PR-AUC on validation

    def examples(self, targets: Targets) -> Sample:
        def inputs(step: int) -> pd.DataFrame:
            return self.builder.inputs(step, step - self.delays[step])

        return sample(targets, inputs, self.seed, self.settings.recent_cases)

    def fit(self, targets: Targets) -> Fit:
        """The trees are fitted in other threads while this one fits the network."""
        examples, encoder = self.examples(targets), None
        with ThreadPoolExecutor(FITS_AT_ONCE - bool(self.network_share) or 1) as pool:
            trees = pool.submit(boost, examples, self.settings, self.seed)
            not_licit = pool.submit(self._not_licit, targets) if self.ceiling else None
            recent = (
                pool.submit(recent_trees, examples, self.settings, self.seed)
                if self.adapts
                else None
            )
            if self.network_share:
                from ml.models.detector.network import fit_network

                builder = cast(InputBuilder, self.builder)
                settings = FlowModelSettings(recent_cases=self.settings.recent_cases)
                encoder = fit_network(builder, targets, self.delays, settings, self.seed)
        blend = Blend(trees.result(), self.network_share)
        if not_licit:
            blend = replace(blend, not_licit=not_licit.result(), ceiling=self.ceiling)
        if recent and (found := recent.result()):
            blend = replace(blend, recent=found[0], recent_share=found[1])
        return Fit(blend, encoder)

    def inputs(self, fit: Fit, step: int, known_until: int) -> pd.DataFrame:
        """Those with which `fit` scores a step, given the labels as of `known_until`."""
        if fit.encoder is None:
            return self.builder.inputs(step, known_until)
        from ml.models.detector.network import example

        found = example(cast(InputBuilder, self.builder), step, known_until)
        logits = fit.encoder.encode(found).logits
        return pd.DataFrame(found.features).assign(**{MAGNN_LOGIT.name: logits})

    def _not_licit(self, targets: Targets) -> BoostedTrees:
        others = {
            step: np.where(labels == UNLABELLED, np.int8(ILLICIT), labels)
            for step, labels in with_unlabelled(targets, self.seed).items()
        }
        return boost(self.examples(others), self.settings.fewer_rounds(2), self.seed)
