"""The classifiers' settings. The defaults are the papers'."""

from ml.model_settings import Settings, setting


class ForestSettings(Settings):
    trees: int = setting(200, "The number of trees.", ge=1, le=10_000)
    split_features: int | None = setting(
        None, "Columns tried at a split; none for the square root of all.", "5..80", ge=1
    )
    min_leaf: int = setting(1, "The fewest rows in a leaf.", "1..30", ge=1)
    max_depth: int | None = setting(None, "The depth of a tree; none for any.", ge=1)
    balanced: bool = setting(True, "Give both classes the same total weight.", "true,false")


class SmallForestSettings(ForestSettings):
    trees: int = setting(50, "The number of trees.", ge=1, le=10_000)
    split_features: int | None = setting(50, "Columns tried at a split.", "5..80", ge=1)
    balanced: bool = setting(False, "Give both classes the same total weight.", "true,false")


class LinearSettings(Settings):
    C: float = setting(1.0, "The inverse of the regularisation's strength.", "0.001..100", gt=0)


class BoostingSettings(Settings):
    rounds: int = setting(200, "The most trees.", "100..600", ge=1, le=100_000)
    learning_rate: float = setting(0.05, "The weight of each tree.", "0.01..0.3", gt=0, le=1)
    leaves: int = setting(31, "The most leaves in a tree.", "4..128", ge=2, le=100_000)
    l2: float = setting(1.0, "L2 regularisation of the leaves.", "0.1..100", ge=0)
