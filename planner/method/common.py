"""Constants and types that every part of the method shares."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-9  # for money, and for a mean against a limit

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

# Told the share of the work that is done. It may raise, which is how a job is cancelled.
Progress: TypeAlias = Callable[[float], None]


def no_progress(share: float) -> None:
    """For callers that nobody watches."""
