"""The types of the arguments that the functions share."""

from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypedDict


class DLPack(Protocol):
    """An array of any library that speaks DLPack."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


# An array of the input's library. A type checker can't be told "that library, with another dtype and shape".
Result: TypeAlias = Any

Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | list[int] | None
NanPolicy: TypeAlias = Literal["propagate", "ignore"]
TieBreak: TypeAlias = Literal["first", "last"]


class Masks(TypedDict, total=False):
    """The keyword arguments that exclude elements. They are arrays on the input's device.

    A call takes one of `where` and `bitmask`, and one of `lengths` and `segments`. All but `where` need a single
    reduced axis. An excluded element has no effect, even if it is NaN. Where none is left, an index is -1, a winner's
    value, a maximum or a minimum is the worst that there is, and any other result is that of an empty axis.

    where
        bool, and broadcasts to the input. Keeps the elements where it is true.
    bitmask
        int32 or uint32. Keeps element i of the axis if bit i % 32 of word i // 32 is set. Its other axes broadcast.
    lengths
        Integers of 32 or 64 bits, and broadcasts to the input without the reduced axis. Keeps the first so many
        elements of each row.
    segments
        m + 1 ascending offsets, of 32 or 64 bits. The axis stays, with a result for each of the m segments, and an
        index counts from its start. Offsets that descend are refused on the CPU, and give unspecified values on CUDA.
    """

    where: DLPack | None
    bitmask: DLPack | None
    lengths: DLPack | None
    segments: DLPack | None
