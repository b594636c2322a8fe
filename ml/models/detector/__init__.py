"""The default model: boosted trees on the named features. See docs/explanation/detector.md."""
