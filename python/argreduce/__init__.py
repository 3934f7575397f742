"""Reductions, top-k and sampling of any DLPack array, with the same answer on the CPU and on CUDA.

    >>> import argreduce as ar, numpy as np
    >>> ar.argmax(np.array([[1.0, 5.0, 5.0], [7.0, 2.0, 3.0]]), axis=-1)
    array([1, 0])

An input is never copied. A result is a new array of the input's library, on its device, even if it has rank 0.

The functions share these arguments:

axis
    An integer, a tuple of them, or None for all axes. Negative ones count from the end.
keepdims
    Leaves the reduced axes in the result, with length 1.
nan
    "propagate": a NaN beats every number, and makes a sum or a statistic NaN. "ignore": a NaN loses to every number,
    and is left out of sums, statistics and their counts.
tie
    "first" or "last": which of equal elements wins.
dtype
    The type of the result, as a library's dtype or its name. Each function lists those that it can give.
where, bitmask, lengths, segments
    Exclude elements, or cut the axis into segments; see `Masks`.
"""

import os

from . import _native
from ._native import Array
from ._reductions import (
    all,
    any,
    count_nonzero,
    logsumexp,
    max,
    mean,
    mean_var,
    min,
    min_max,
    prod,
    std,
    sum,
    var,
    vector_norm,
    wrapping_prod,
    wrapping_sum,
)
from ._sampling import log_softmax_at, sample
from ._selection import argmax, argmin, max_indexed, min_indexed, take_along_axis, topk
from ._types import Masks

__version__ = _native.VERSION

__all__ = [
    "Array",
    "Masks",
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "log_softmax_at",
    "logsumexp",
    "max",
    "max_indexed",
    "mean",
    "mean_var",
    "min",
    "min_indexed",
    "min_max",
    "prod",
    "sample",
    "std",
    "sum",
    "take_along_axis",
    "topk",
    "var",
    "vector_norm",
    "wrapping_prod",
    "wrapping_sum",
]

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.after_fork)
