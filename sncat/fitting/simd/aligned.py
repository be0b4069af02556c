"""Arrays laid out for `lanes`. Making one does not load the compiler."""

import math
from typing import Any

import numpy as np

WIDTH = 8


def zeros(*shape: int, dtype: Any = np.float64) -> Any:
    """Return an array with the alignment that `lanes.rows` needs, and with which `lanes.read` is fastest."""
    memory = np.zeros(math.prod(shape) + WIDTH, dtype)
    skip = -(memory.ctypes.data // memory.itemsize) % WIDTH
    return memory[skip : skip - WIDTH].reshape(shape)


def padded(count: int) -> int:
    """Return the least multiple of WIDTH that holds `count` numbers."""
    return count + -count % WIDTH
