"""Picking elements. The package's docstring has the arguments that these functions share."""

from typing import SupportsIndex, Unpack

from ._native import gather, select
from ._types import Axes, DLPack, Masks, NanPolicy, Result, TieBreak


def argmax(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    nan: NanPolicy = "propagate",
    tie: TieBreak = "first",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """The index of the greatest element. Over several axes, it is row-major over those axes.

    It is int64, or by `dtype` int32, uint32, uint16 or uint8. An empty axis is a `ValueError`.
    """
    return select(x, True, False, axis, keepdims, nan, tie, dtype, masks)


def argmin(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    nan: NanPolicy = "propagate",
    tie: TieBreak = "first",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """`argmax` for the least element. Unless NaNs are ignored, they win here too."""
    return select(x, False, False, axis, keepdims, nan, tie, dtype, masks)


def max_indexed(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    nan: NanPolicy = "propagate",
    tie: TieBreak = "first",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> tuple[Result, Result]:
    """The greatest element and its `argmax`, from one pass. `dtype` is the type of the index."""
    pair: tuple[Result, Result] = select(x, True, True, axis, keepdims, nan, tie, dtype, masks)
    return pair


def min_indexed(
    x: DLPack,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    nan: NanPolicy = "propagate",
    tie: TieBreak = "first",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> tuple[Result, Result]:
    """The least element and its `argmin`, from one pass. `dtype` is the type of the index."""
    pair: tuple[Result, Result] = select(x, False, True, axis, keepdims, nan, tie, dtype, masks)
    return pair


def topk(
    x: DLPack,
    k: SupportsIndex,
    axis: SupportsIndex = -1,
    *,
    largest: bool = True,
    sorted: bool = True,
    nan: NanPolicy = "propagate",
    tie: TieBreak = "first",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> tuple[Result, Result]:
    """The values and the indices of the `k` best elements along one axis, best first, as a stable sort gives them.

    Unless `sorted`, the same elements come in the order of their indices, which is faster for a large `k`. `dtype` is
    the type of the indices, as for `argmax`. A `k` above the length of the axis is a `ValueError`, and so are
    `segments`.
    """
    pair: tuple[Result, Result] = select(x, largest, True, axis, False, nan, tie, dtype, masks, (k, sorted))
    return pair


def take_along_axis(x: DLPack, indices: DLPack, axis: SupportsIndex = -1) -> Result:
    """The elements at `indices`, which have the rank of `x`. The two broadcast along the other axes.

    A negative index doesn't count from the end. Like any other that is out of range, it gives NaN, False, or an integer
    with all bits set.
    """
    return gather(x, indices, False, axis, "propagate", None, {})
