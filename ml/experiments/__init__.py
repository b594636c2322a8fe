"""Choosing between models: a search of settings, and results side by side."""
