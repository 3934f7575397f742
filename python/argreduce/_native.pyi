from typing import Any, SupportsIndex, final

from ._types import Axes, DLPack, Masks

__all__ = [
    "VERSION",
    "Array",
    "after_fork",
    "cached_plans",
    "gather",
    "own_stream",
    "reduce",
    "relabel_as_bfloat16",
    "sample",
    "select",
]

VERSION: str

@final
class Array:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

def reduce(
    op: str,
    x: DLPack,
    axis: Axes,
    keepdims: bool,
    nan: str,
    dtype: object,
    masks: Masks,
    fast: bool = False,
    correction: float = 0.0,
) -> Any: ...
def select(
    x: DLPack,
    largest: bool,
    values: bool,
    axis: Axes,
    keepdims: bool,
    nan: str,
    tie: str,
    dtype: object,
    masks: Masks,
    top: tuple[SupportsIndex, bool] | None = None,
) -> Any: ...
def sample(
    logits: DLPack,
    settings: tuple[object, object, object, object, object, object],
    logprobs: bool,
    axis: SupportsIndex,
    keepdims: bool,
    nan: str,
    dtype: object,
    masks: Masks,
) -> Any: ...
def gather(
    x: DLPack, indices: DLPack, log_softmax: bool, axis: SupportsIndex, nan: str, dtype: object, masks: Masks
) -> Any: ...
def relabel_as_bfloat16(capsule: object) -> object: ...
def own_stream(ordinal: int) -> int: ...
def cached_plans() -> list[int]: ...
def after_fork() -> None: ...
