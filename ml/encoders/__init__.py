"""Graph networks that give a transaction an embedding and a logit (docs/explanation/magnn.md)."""

from ml.encoders.batches import Example
from ml.encoders.encoder import Encoded, Encoder
from ml.encoders.fitting import Training, fit
from ml.encoders.network import EMBEDDING_WIDTH
from ml.encoders.registry import ENCODERS
from ml.optional import Unavailable

__all__ = [
    "EMBEDDING_WIDTH",
    "ENCODERS",
    "Encoded",
    "Encoder",
    "Example",
    "Training",
    "Unavailable",
    "fit",
]
