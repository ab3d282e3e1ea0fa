"""The fitted weights of the linear models here. `benchmarks/answers_fit.py` writes them."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Signals = Mapping[str, ArrayLike]


def log_odds(model: str, signals: Signals) -> NDArray[np.float64]:
    """The weighted sum. A weight that is a list goes with a signal that is a vector."""
    return np.asarray(sum(np.dot(signals[name], weight) for name, weight in _models()[model].items()))


@cache
def _models() -> dict[str, dict[str, Any]]:
    return dict(json.loads(files(__package__).joinpath("weights.json").read_bytes()))
