"""The detectors' settings. docs/explanation/detector.md says what each part is for."""

from ml.model_settings import Settings, setting
from ml.network_settings import FlowSettings


class RecencySettings(Settings):
    recent_cases: int = setting(
        200, "A step weighs half once about this many cases have followed it.", "50..2000", ge=1
    )


class TreeSettings(RecencySettings):
    rounds: int = setting(300, "The number of trees.", "100..800", ge=1, le=100_000)
    learning_rate: float = setting(0.05, "The weight of each tree.", "0.01..0.2", gt=0, le=1)
    leaves: int = setting(31, "The most leaves in a tree.", "4..128", ge=2, le=100_000)
    feature_fraction: float = setting(
        0.15, "The share of the columns that a tree may use.", "0.03..0.6", gt=0, le=1
    )
    extra_trees: bool = setting(False, "Try one random threshold for each column.", "true,false")

    def fewer_rounds(self, times: int) -> TreeSettings:
        """For trees that need to be less exact."""
        rounds, rate = -(-self.rounds // times), min(self.learning_rate * times**0.5, 1)
        return self.model_copy(update={"rounds": rounds, "learning_rate": rate})


class UnfamiliarSettings(Settings):
    unfamiliar: float = setting(
        0.3,
        "The most that being unlike the licit labels may raise a score to; 0 turns that off.",
        ge=0,
        lt=1,
    )


class HindsightSettings(UnfamiliarSettings, TreeSettings):
    extra_trees: bool = setting(
        True,
        "Try one random threshold for each column; by default not if any is supplied.",
        "true,false",
    )
    adapt: bool = setting(True, "Follow the newest cases when older ones stop predicting them.")
    network: bool | None = setting(
        None, "Fit Flow-MAGNN too; none does so on data like that on which it was measured to help."
    )
    network_share: float = setting(0.35, "Its share of the log-odds, if it is used.", gt=0, le=1)


class FlowModelSettings(UnfamiliarSettings, RecencySettings, FlowSettings):
    pass
