"""The settings of the networks, apart from them so that reading these needs no PyTorch."""

from ml.model_settings import Settings, setting


class TrainingSettings(Settings):
    """Any further field of a subclass is an argument of the network's class."""

    learning_rate: float = setting(0.003, "AdamW's step size.", "0.0005..0.02", gt=0, le=1)
    weight_decay: float = setting(0.1, "AdamW's weight decay.", "0.001..1", ge=0)
    epochs: int = setting(20, "The most passes over the training steps.", ge=1, le=10_000)
    patience: int = setting(3, "Epochs to go on after the best validation loss, if any.", ge=1)


class FlowSettings(TrainingSettings):
    hidden: int = setting(128, "Units for a transaction's own inputs.", "32,64,128", ge=1, le=4096)
    message: int = setting(16, "Units for a neighbour's inputs.", "8,16,32", ge=1, le=1024)
    heads: int = setting(2, "Attention heads of each metapath.", "1,2,4", ge=1, le=64)
    dropout: float = setting(0.2, "The share of inputs and units dropped.", "0..0.5", ge=0, lt=1)
