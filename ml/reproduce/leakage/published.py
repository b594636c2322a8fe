"""The figures printed in the leakage paper. They are only ever shown, beside measured ones."""

# Section 7: accuracy, precision, recall, F1, ROC-AUC and PR-AUC.
MODELS = {
    "logistic regression": (0.725, 0.122, 0.799, 0.212, 0.855, 0.200),
    "random forest": (0.974, 0.964, 0.453, 0.617, 0.857, 0.547),
    "histogram gradient boosting": (0.971, 0.814, 0.471, 0.596, 0.869, 0.558),
}
# Section 7: true negatives, false positives, false negatives and true positives.
CONFUSION = {"random forest": (8426, 7, 223, 185)}
# Section 8.
SPLITS = {
    "temporal": MODELS["random forest"],
    "random": (0.988, 0.995, 0.886, 0.937, 0.997, 0.982),
}
# Section 4.2: edges between partitions.
EDGES = {
    **{("temporal", pair): (0,) for pair in ("train-val", "train-test", "val-test")},
    ("random", "train-val"): (7645,),
    ("random", "train-test"): (7858,),
    ("random", "val-test"): (1713,),
}
# Section 9: mean |SHAP|.
SHAP = {
    "feature_53": (0.029524,),
    "feature_55": (0.026264,),
    "feature_47": (0.016854,),
    "feature_52": (0.014783,),
    "feature_43": (0.013727,),
    "feature_41": (0.013714,),
    "feature_18": (0.012650,),
    "feature_49": (0.012076,),
    "feature_29": (0.011613,),
    "feature_90": (0.011590,),
}
# Section 10.
TIME_STEP = {
    "with": (0.9740, 0.9635, 0.4534, 0.6167, 0.8568, 0.5467),
    "without": (0.9742, 0.9688, 0.4559, 0.6200, 0.8457, 0.5427),
}
