"""The default model: boosted trees on the named features. See docs/explanation/detector.md."""

from ml.models.detector.model import Detector

__all__ = ["Detector"]
