"""Drawing tokens from logits. The package's docstring has the arguments that these functions share."""

from typing import Any, SupportsFloat, SupportsIndex, Unpack

from . import _native
from ._types import DLPack, Masks, NanPolicy, Result


def sample(
    logits: DLPack,
    axis: SupportsIndex = -1,
    *,
    seed: SupportsIndex | DLPack,
    step: SupportsIndex | DLPack = 0,
    temperature: SupportsFloat | DLPack = 1.0,
    min_p: SupportsFloat | DLPack = 0.0,
    top_k: SupportsIndex | DLPack = 0,
    top_p: SupportsFloat | DLPack = 1.0,
    logprobs: bool = False,
    keepdims: bool = False,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Any:
    """A token from each row of float16, bfloat16 or float32 logits or, with `logprobs`, `(tokens, logprobs)`.

    The token depends only on the row's values, its settings, its seed and its step, and is the same on every device and
    from every library. If the row's argmax is NaN or infinite, that is the token. A row with nothing left gives -1.
    `dtype` is the type of the tokens, as for `argmax`.

    Each setting is a number, or an array on the device with a value for each row: float32 for the three real ones, and
    integers of 32 or 64 bits for the others. A bad number is a `ValueError`, and a bad value in an array still gives a
    valid token. The filters apply in the order below.

    seed
        Give each request its own. A number has the row's place mixed in, so that equal rows draw independently.
    step
        Which draw of its seed this is, such as the token's position.
    temperature
        Divides the logits. 0 gives the argmax.
    min_p
        Keeps the tokens with at least this share of the largest probability. 0 is off.
    top_k
        Keeps the k best tokens, with ties to the lowest index. 0 is off.
    top_p
        Keeps the fewest best tokens, and at least one, with this share of the probability that is left. 1 is off.
    logprobs
        Also gives the tokens' log-probabilities, as float32: after masks, and before the temperature and the filters.
    """
    settings = (seed, step, temperature, min_p, top_k, top_p)
    return _native.sample(logits, settings, logprobs, axis, keepdims, nan, dtype, masks)


def log_softmax_at(
    x: DLPack,
    indices: DLPack,
    axis: SupportsIndex = -1,
    *,
    nan: NanPolicy = "propagate",
    dtype: object = None,
    **masks: Unpack[Masks],
) -> Result:
    """The log-softmax of floats along one axis, at `indices` alone: the log-probabilities of some tokens.

    The indices are as for `take_along_axis`. One that is out of range gives NaN, and an excluded element gives -inf.
    float16 and bfloat16 give float32, or by `dtype` their own type. It takes no `segments`.
    """
    return _native.gather(x, indices, True, axis, nan, dtype, masks)
