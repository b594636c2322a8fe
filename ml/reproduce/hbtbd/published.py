"""The figures printed in the HBTBD paper. They are only ever shown, beside measured ones."""

# Table 2: training data, test data and their total.
STATISTICS = {
    name: (train, test, train + test)
    for name, train, test in (
        ("Tx", 29_699, 16_346),
        ("Add_A", 68_560, 59_441),
        ("Add_B", 113_121, 49_162),
        ("Add_C", 16_796, 12_231),
        ("Tx-Add_A-Tx", 229_916, 123_211),
        ("Tx-Add_B-Tx", 284_066, 148_005),
        ("Tx-Add_C-Tx", 248_586, 126_777),
    )
}

# Table 4: precision, recall and F1.
_TABLE_4 = {
    ("forest", "GCN", "LF"): (0.812, 0.584, 0.679),
    ("forest", "GCN", "AF"): (0.841, 0.603, 0.702),
    ("forest", "GAT", "LF"): (0.720, 0.587, 0.647),
    ("forest", "GAT", "AF"): (0.708, 0.580, 0.638),
    ("forest", "EvolveGCN", "LF"): (0.824, 0.582, 0.679),
    ("forest", "EvolveGCN", "AF"): (0.853, 0.611, 0.712),
    ("forest", "HAN", "LF"): (0.809, 0.613, 0.697),
    ("forest", "HAN", "AF"): (0.805, 0.615, 0.697),
    ("forest", "MAGNN", "LF"): (0.907, 0.605, 0.726),
    ("forest", "MAGNN", "AF"): (0.922, 0.617, 0.739),
    ("SVM", "GCN", "LF"): (0.778, 0.602, 0.679),
    ("SVM", "GCN", "AF"): (0.820, 0.618, 0.705),
    ("SVM", "GAT", "LF"): (0.706, 0.622, 0.661),
    ("SVM", "GAT", "AF"): (0.683, 0.628, 0.654),
    ("SVM", "EvolveGCN", "LF"): (0.831, 0.615, 0.707),
    ("SVM", "EvolveGCN", "AF"): (0.850, 0.624, 0.720),
    ("SVM", "HAN", "LF"): (0.833, 0.630, 0.717),
    ("SVM", "HAN", "AF"): (0.859, 0.626, 0.724),
    ("SVM", "MAGNN", "LF"): (0.901, 0.620, 0.735),
    ("SVM", "MAGNN", "AF"): (0.911, 0.637, 0.750),
    ("forest", "none", "LF"): (0.865, 0.586, 0.699),
    ("forest", "none", "AF"): (0.789, 0.609, 0.687),
    ("SVM", "none", "LF"): (0.831, 0.597, 0.695),
    ("SVM", "none", "AF"): (0.849, 0.602, 0.704),
}
# The paper does not say which EvolveGCN it ran, so its row stands beside both.
SCORES = {
    (classifier, encoder + variant, features): scores
    for (classifier, encoder, features), scores in _TABLE_4.items()
    for variant in (("-O", "-H") if encoder == "EvolveGCN" else ("",))
}
