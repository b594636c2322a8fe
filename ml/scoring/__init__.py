"""A run's scores, and the reasons for them."""

from ml.scoring.explaining import shap_explanation
from ml.scoring.scores import scored
from ml.scoring.storing import ScoreSummary, score, score_new

__all__ = ["ScoreSummary", "score", "score_new", "scored", "shap_explanation"]
