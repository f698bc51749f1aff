"""The two ways of training: the published one-cycle SGD, and Muon."""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim import SGD, Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR

from whymiss.classifier.params import TrainParams

ROWS = 128  # filters that are orthogonalised together: all 512 take four times as long, and do no better


def orthogonalised(matrices: torch.Tensor, steps: int = 3) -> torch.Tensor:
    """Push the singular values of wide matrices [B, M, N] towards 1, by Jordan's quintic Newton-Schulz iteration."""
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(steps):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices


class Muon(Optimizer):
    """Nesterov momentum, orthogonalised, on convolutions that are held at a fixed norm."""

    def __init__(self, weights: Iterable[torch.Tensor], rate: float, momentum: float, dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": rate, "momentum": momentum})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            if not self.state[weight]:
                self.state[weight]["velocity"] = torch.zeros_like(weight)
            velocity = self.state[weight]["velocity"].mul_(group["momentum"]).add_(weight.grad)
            # Channels are last in memory, so in this order flattening copies nothing.
            direction = weight.grad.add_(velocity, alpha=group["momentum"]).to(self.dtype).permute(0, 2, 3, 1)
            rows = len(weight) if len(weight) % ROWS else ROWS
            update = (
                orthogonalised(direction.flatten(1).unflatten(0, (-1, rows))).view(direction.shape).permute(0, 3, 1, 2)
            )
            weight.mul_(len(weight) ** 0.5 / weight.norm()).add_(update, alpha=-group["lr"])


def make_optimisers(
    network: torch.nn.Module, params: TrainParams, steps: int, dtype: torch.dtype
) -> tuple[list[Optimizer], list[LRScheduler]]:
    options: dict[str, Any] = {"momentum": 0.9, "nesterov": True, "weight_decay": params.weight_decay}
    if params.optimiser == "sgd":
        sgd = SGD(network.parameters(), params.learning_rate, **options)
        shape: dict[str, Any] = {"pct_start": 1 / 3, "anneal_strategy": "linear", "div_factor": 10}
        return [sgd], [OneCycleLR(sgd, params.learning_rate, max(steps, 4), final_div_factor=10, **shape)]
    norms, head, filters = ([w for w in network.parameters() if w.ndim == ndim] for ndim in (1, 2, 4))
    groups: list[dict[str, Any]] = [{"params": norms}, {"params": head, "lr": params.learning_rate / 8}]
    optimisers = [SGD(groups, params.learning_rate, **options), Muon(filters, params.muon_rate, 0.75, dtype)]
    return optimisers, [LambdaLR(each, lambda step: min((step + 1) / 10, 1 - step / steps)) for each in optimisers]
