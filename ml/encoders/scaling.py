"""Standardising inputs by the training steps, which are seen one at a time."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml.encoders.batches import ROWS_AT_ONCE

LIMIT = 8.0  # standard deviations: a value unlike any in training must not swamp the others


def moments(x: NDArray[np.float32]) -> NDArray[np.float64]:
    """Each column's count, sum and sum of squares, without its NaNs. These add up over steps."""
    sums = np.zeros((3, x.shape[1]))
    for some in np.array_split(x, len(x) // ROWS_AT_ONCE + 1):
        known = ~np.isnan(some)
        values = np.where(known, some, 0)
        squares = np.einsum("ij,ij->j", values, values, dtype=np.float64)
        sums += [known.sum(0), values.sum(0, dtype=np.float64), squares]
    return sums


class Scaler(nn.Module):
    """A missing value becomes the mean. A column that never varied in training is ignored."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, summed: NDArray[np.float64]) -> None:
        _, mean, square = torch.from_numpy(summed / np.maximum(summed[0], 1))
        variance = square - mean**2
        self.mean.copy_(mean)
        self.scale.copy_(torch.where(variance > 1e-11 * square, variance.rsqrt(), 0))

    def forward(self, x: NDArray[np.float32]) -> Tensor:
        centred = torch.as_tensor(x, device=self.mean.device) - self.mean
        return centred.mul_(self.scale).nan_to_num_(0).clamp_(-LIMIT, LIMIT)
