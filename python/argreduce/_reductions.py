"""Reductions to a value. The package's docstring has the arguments that they share."""

import math
from typing import Unpack

from ._native import reduce
from ._types import Axes, DLPack, Masks, NanPolicy, Result

NORMS = {1: "norm1", 2: "norm2", math.inf: "norm_inf"}


def sum(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    fast: bool = False,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """The sum. That of floats is the true value rounded once, so it has the same bits on every device.

    With `fast`, floats are rounded at each addition instead. Integers and bool give int64, or uint64 if unsigned,
    modulo 2**64. float16 and bfloat16 give float32, or by `dtype` their own type, and float32 can give float64.
    """
    return reduce("sum", x, axis, keepdims, nan, dtype, masks, fast)


def prod(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """The product. That of floats neither overflows nor underflows on the way.

    Integers and bool give int64, or uint64 if unsigned, modulo 2**64. float16 and bfloat16 give float32, or by `dtype`
    their own type.
    """
    return reduce("prod", x, axis, keepdims, nan, dtype, masks)


def wrapping_sum(x: DLPack, axis: Axes = None, *, keepdims: bool = False, **masks: Unpack[Masks]) -> Result:
    """The sum of integers in their own type, which wraps."""
    return reduce("wrapping_sum", x, axis, keepdims, "propagate", None, masks)


def wrapping_prod(x: DLPack, axis: Axes = None, *, keepdims: bool = False, **masks: Unpack[Masks]) -> Result:
    """The product of integers in their own type, which wraps."""
    return reduce("wrapping_prod", x, axis, keepdims, "propagate", None, masks)


def mean(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    fast: bool = False,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """The mean, or NaN of no elements. That of floats is the true value rounded once, unless it is `fast`.

    Floats keep their type; by `dtype`, float16 and bfloat16 can give float32, and float32 float64. Integers and bool
    give float64, or by `dtype` float32.
    """
    return reduce("mean", x, axis, keepdims, nan, dtype, masks, fast)


def var(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    correction: float = 0,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """The variance, from one pass. It divides by the count less `correction`.

    It is NaN unless that is positive and every element is finite. float16 and bfloat16 give float32, or by `dtype`
    their own type. Integers and bool give float64, or by `dtype` float32.
    """
    return reduce("var", x, axis, keepdims, nan, dtype, masks, False, correction)


def std(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    correction: float = 0,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """The square root of `var`, with its types, and with no overflow or underflow on the way."""
    return reduce("std", x, axis, keepdims, nan, dtype, masks, False, correction)


def mean_var(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    correction: float = 0,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> tuple[Result, Result]:
    """The mean and the variance from one pass, both with the type of `var`. This mean is not exact."""
    pair: tuple[Result, Result] = reduce("mean_var", x, axis, keepdims, nan, dtype, masks, False, correction)
    return pair


def vector_norm(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    ord: float = 2,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """The norm of floats, where `ord` is 1, 2 or `math.inf`. Nothing overflows or underflows on the way.

    float16 and bfloat16 give float32, or by `dtype` their own type.
    """
    if ord not in NORMS:
        raise ValueError(f"ord is {ord!r}, not 1, 2 or inf")
    return reduce(NORMS[ord], x, axis, keepdims, nan, dtype, masks)


def logsumexp(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """log(sum(exp(x))) of floats, from one pass, with no overflow or underflow on the way.

    float16 and bfloat16 give float32, or by `dtype` their own type.
    """
    return reduce("logsumexp", x, axis, keepdims, nan, dtype, masks)


def count_nonzero(x: DLPack, axis: Axes = None, *, keepdims: bool = False, **masks: Unpack[Masks]) -> Result:
    """How many elements differ from 0, as int64. A NaN does."""
    return reduce("count_nonzero", x, axis, keepdims, "propagate", None, masks)


def min(
    x: DLPack, axis: Axes = None, *, keepdims: bool = False, nan: NanPolicy = "propagate", **masks: Unpack[Masks]
) -> Result:
    """The least element, where -0 is below +0. An empty axis is a `ValueError`."""
    return reduce("min", x, axis, keepdims, nan, None, masks)


def max(
    x: DLPack, axis: Axes = None, *, keepdims: bool = False, nan: NanPolicy = "propagate", **masks: Unpack[Masks]
) -> Result:
    """The greatest element, where +0 is above -0. An empty axis is a `ValueError`."""
    return reduce("max", x, axis, keepdims, nan, None, masks)


def min_max(
    x: DLPack, axis: Axes = None, *, keepdims: bool = False, nan: NanPolicy = "propagate", **masks: Unpack[Masks]
) -> tuple[Result, Result]:
    """`min` and `max` from one pass."""
    pair: tuple[Result, Result] = reduce("min_max", x, axis, keepdims, nan, None, masks)
    return pair


def any(x: DLPack, axis: Axes = None, *, keepdims: bool = False, **masks: Unpack[Masks]) -> Result:
    """Whether any element differs from 0. A NaN does."""
    return reduce("any", x, axis, keepdims, "propagate", None, masks)


def all(x: DLPack, axis: Axes = None, *, keepdims: bool = False, **masks: Unpack[Masks]) -> Result:
    """Whether every element differs from 0. A NaN does."""
    return reduce("all", x, axis, keepdims, "propagate", None, masks)
