"""IBM's Graph Feature Preprocessor on an array of edges: python gfp_features.py IN.npy OUT.npy

It runs in an environment of its own, since snapml has no build past Python 3.12.
"""

import sys

import numpy as np
from snapml import GraphFeaturePreprocessor

WINDOW = 6  # steps
PATTERNS = ("fan", "degree", "scatter-gather", "temp-cycle", "lc-cycle")

edges = np.load(sys.argv[1])  # id, source, target and step, in order of step
settings = {"num_threads": 2, "time_window": WINDOW, "lc-cycle_len": 6, "vertex_stats_cols": [3]}
for pattern in PATTERNS:
    bins = [2, 3, 4, 5, 6] if "cycle" in pattern else [2, 3, 4, 6, 8, 12, 16, 32, 64]
    settings |= {pattern: True, f"{pattern}_tw": WINDOW, f"{pattern}_bins": bins}
# Fans, degrees and their ratios. The other statistics would be of the step number.
settings |= {"vertex_stats": True, "vertex_stats_tw": WINDOW, "vertex_stats_feats": [0, 1, 2]}
preprocessor = GraphFeaturePreprocessor()
preprocessor.set_params(settings)
steps = np.split(edges, np.flatnonzero(np.diff(edges[:, 3])) + 1)
np.save(sys.argv[2], np.vstack([preprocessor.transform(step)[:, 4:] for step in steps]))
