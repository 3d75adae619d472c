"""Fitting a `Perceptron` with few weights to any loss."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize

from thenar.common.arrays import Doubles
from thenar.common.fitted import Perceptron

Loss = Callable[[Doubles], tuple[float, Doubles]]  # outputs to their loss and its gradient

_STARTS = 3
_KEPT = 0.75  # share of the weights that outlive each round of pruning


def fit_perceptron(measures: Doubles, loss: Loss, signs: Sequence[int], most_weights: int, decay: float) -> Perceptron:
    """By L-BFGS from a few seeded starts. The least telling weights are dropped in rounds, and the rest refitted."""
    means, spreads = measures.mean(axis=0), measures.std(axis=0) + 1e-9
    inputs = np.c_[(measures - means) / spreads, np.ones(len(measures))]  # the last row of weights is the offsets
    shape, slopes = (inputs.shape[1], len(signs)), np.array(signs, float)

    def objective(values: Doubles, is_kept: Doubles) -> tuple[float, Doubles]:
        weights = values[:-1].reshape(shape) * is_kept
        sums = inputs @ weights
        lengths = np.sqrt(sums**2 + 1)
        total, pulls = loss((sums + lengths) @ slopes / 2 + values[-1])
        gradient = inputs.T @ (pulls[:, None] * slopes * (1 + sums / lengths) / 2)
        gradient[:-1] += 2 * decay * weights[:-1]
        return total + decay * np.sum(weights[:-1] ** 2), np.append(gradient * is_kept, pulls.sum())

    def descended(seed: int) -> tuple[float, Doubles, float]:
        values, is_kept = np.random.default_rng(seed).normal(0, 0.2, np.prod(shape) + 1), np.ones(shape)
        while True:
            result = minimize(objective, values, (is_kept,), "L-BFGS-B", jac=True, options={"maxiter": 250})
            values, weights, count = result.x, result.x[:-1].reshape(shape) * is_kept, int(is_kept[:-1].sum())
            if count <= most_weights:
                return result.fun, weights, float(values[-1])
            ranks = np.argsort(np.argsort(-abs(weights[:-1]), axis=None)).reshape(-1, len(signs))
            is_kept[:-1] = ranks < max(int(_KEPT * count), most_weights)

    _, standard, constant = min(map(descended, range(_STARTS)), key=lambda result: result[0])
    weights = standard[:-1] / spreads[:, None]
    return Perceptron(weights, standard[-1] - means @ weights, slopes, constant)
