"""A row's log density as an autograd function, whose derivative the library computes too."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch

OfRows = Callable[[Any], Any]  # takes (n, d) rows that need no gradient, and gives n results


class _RowByRow(torch.autograd.Function):  # type: ignore[misc]
    """Applies its second argument to its first."""

    @staticmethod
    def forward(X: Any, function: OfRows, *_: OfRows) -> Any:
        return function(X.detach())

    @classmethod
    def vmap(cls, _: Any, axes: Any, X: Any, *functions: OfRows) -> Any:
        """A batch of tables is one long table."""
        X = X.movedim(axes[0], 0)
        if X.ndim != 3:
            raise ValueError(f"X must be a 2D array, but its shape is {tuple(X.shape[1:])}")
        return cls.apply(X.flatten(0, 1), *functions).unflatten(0, X.shape[:2]), 0


class _Gradient(_RowByRow):
    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        """Nothing is kept, since no derivative follows."""

    @staticmethod
    def backward(*_: Any) -> NoReturn:
        raise NotImplementedError(
            "score_samples has a first derivative only; to_torch().log_prob has them all"
        )

    jvp = backward


class LogDensity(_RowByRow):
    """Takes the rows, the function that scores them, and the one that gives their gradients."""

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        X, _, ctx.gradient = inputs
        ctx.save_for_backward(X)
        ctx.save_for_forward(X)

    @staticmethod
    def backward(ctx: Any, outer: Any) -> Any:
        return outer[:, None] * _Gradient.apply(*ctx.saved_tensors, ctx.gradient), None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Any, *_: None) -> Any:
        return (tangent * _Gradient.apply(*ctx.saved_tensors, ctx.gradient)).sum(1)
