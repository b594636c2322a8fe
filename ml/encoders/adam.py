"""The optimiser."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

LEARNING_RATE = 0.003
WEIGHT_DECAY = 0.1


class Adam:
    """PyTorch's AdamW without its Optimizer class, whose first use imports the compiler.

    That import takes 150 MB, and longer than several epochs.
    """

    def __init__(self, module: nn.Module) -> None:
        self.parameters: list[Tensor] = list(module.parameters())
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = [parameter.new_zeros(()) for parameter in self.parameters]

    def step(self, loss: Tensor) -> None:
        grads = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            adamw(
                self.parameters,
                [grad.contiguous() for grad in grads],  # laid out like their parameters
                self.means,
                self.squares,
                [],
                self.steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=LEARNING_RATE,
                weight_decay=WEIGHT_DECAY,
                eps=1e-8,
                maximize=False,
            )
