"""A run's scores, and the reasons for them."""

from ml.scoring.explaining import shap_explanation
from ml.scoring.scores import ScoreSummary, score, scored

__all__ = ["ScoreSummary", "score", "scored", "shap_explanation"]
