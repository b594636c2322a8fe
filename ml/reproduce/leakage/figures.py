"""The figures of the leakage paper, drawn from the results of its first seed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ml.classifiers import CLASSIFIERS
from ml.models.interface import ShapValues
from ml.report import charts, shap_plots
from ml.reproduce.leakage.experiments import MODELS, TOP, LeakageFit, LeakageResult, ShapSample
from ml.reproduce.study import Study, in_parts


def curves(study: Study, results: Mapping[LeakageFit, LeakageResult], seed: int) -> charts.Curves:
    labels = study.split.rows["label"][in_parts(study.split, "test")]
    return charts.curves(
        {
            CLASSIFIERS[model].title: (labels, results[LeakageFit(seed, model)].scores)
            for model in MODELS
        }
    )


def beeswarm(sample: ShapSample, columns: list[str]) -> charts.Chart:
    names = [columns[column] for column in sample.top]
    inputs = pd.DataFrame(sample.values, columns=names)
    values = ShapValues(inputs, names, np.array(sample.contributions), sample.base)
    return charts.embed(shap_plots.beeswarm(values, TOP))
