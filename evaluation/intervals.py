"""Estimates with 95% confidence intervals, so that noise is not read as a win."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

_Z = 1.96
_RESAMPLES = 1_000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    size: int


def share(scores: Sequence[float]) -> Estimate:
    """The mean of scores from 0 to 1.

    Where each is 0 or 1, or all are alike, the interval is Wilson's: resampling ten right answers out of
    ten would claim certainty.
    """
    if len(set(scores)) > 1 and not set(scores) <= {0, 1}:
        return resampled(scores)
    count, mean = len(scores), sum(scores) / len(scores)
    centre = mean + _Z**2 / (2 * count)
    spread = _Z * math.sqrt(mean * (1 - mean) / count + _Z**2 / (4 * count**2))
    scale = 1 + _Z**2 / count
    return Estimate(
        mean,
        max(0, min(mean, (centre - spread) / scale)),
        min(1, max(mean, (centre + spread) / scale)),
        count,
    )


def resampled(values: Sequence[float], statistic: Callable[[Any], Any] = np.mean) -> Estimate:
    """A seeded percentile bootstrap."""
    generator, sample = np.random.default_rng(0), np.asarray(values, dtype=float)
    draws = [statistic(generator.choice(sample, len(sample))) for _ in range(_RESAMPLES)]
    low, high = np.percentile(draws, [2.5, 97.5])
    return Estimate(float(statistic(sample)), float(low), float(high), len(sample))


def is_clear(differences: Sequence[float]) -> bool:
    """Whether paired differences favour one side beyond chance, by a sign-flipping test at 5%."""
    generator, sample = np.random.default_rng(0), np.asarray(differences, dtype=float)
    flipped = [abs(sample @ generator.choice([-1, 1], len(sample))) for _ in range(_RESAMPLES)]
    return bool(np.mean(np.asarray(flipped) >= abs(sample.sum()) - 1e-9) < 0.05)
