"""Where networks are trained. Scoring is always on the CPU."""

import logging
import os
import warnings
from functools import cache

import torch

log = logging.getLogger(__name__)


def training_device() -> str:
    """What TXSIFT_DEVICE names, if that works, and otherwise the CPU."""
    return _usable(os.environ.get("TXSIFT_DEVICE", "").lower() or "auto")


@cache
def _usable(asked: str) -> str:
    device = "cuda" if asked == "auto" else asked
    with warnings.catch_warnings(action="ignore"):  # PyTorch's own take many lines
        if asked == "auto" and not torch.cuda.is_available():
            return "cpu"
        try:
            (torch.ones(1, device=device) + 1).item()  # fails if the build lacks this GPU's code
        except (RuntimeError, AssertionError) as error:
            cause = f"{error}".partition("\n")[0][:120]
            log.warning("Training on the CPU, since PyTorch cannot use %s: %s", device, cause)
            return "cpu"
    return device
