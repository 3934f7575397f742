"""A case as the calls that a user of PyTorch, NumPy or our Python package would make.

A mask comes ready in the form that suits the library, and so do lengths, as a mask. Making it is not timed.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

DTYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64", "bool": "bool"}
DTYPES |= {"i8": "int8", "u8": "uint8", "i32": "int32", "i64": "int64"}
# PyTorch's integer sums are signed. The words of masks, lengths and offsets fit in 31 bits or are only tested.
DTYPES |= {"u32": "int32", "u64": "int64"}

NORMS = {"norm1": 1, "norm2": 2, "norm_inf": math.inf}


@dataclass
class View:
    dtype: str
    shape: list[int]
    strides: list[int]
    offset: int


@dataclass
class Draw:
    temperature: float
    # 0 is off.
    top_k: int
    # 1 is off.
    top_p: float


@dataclass
class Case:
    op: str
    k: int
    sorted: bool
    input: View
    output: str
    axes: list[int]
    # What `second` is: none, rhs, bools, bits, lengths, segments or giant.
    kind: str
    second: View | None
    draw: Draw | None

    @staticmethod
    def of(fields: dict[str, Any]) -> "Case":
        """Takes its own fields out of a request."""
        own = {name: fields.pop(name) for name in Case.__annotations__}
        own["input"], own["second"] = View(**own["input"]), own["second"] and View(**own["second"])
        own["draw"] = own["draw"] and Draw(**own["draw"])
        return Case(**own)

    @property
    def length(self) -> int:
        return math.prod(self.input.shape[axis] for axis in self.axes)

    def merged(self, x: Any, move: Callable[..., Any]) -> tuple[Any, int]:
        """`x` with its reduced axes as one, and that axis. Where the strides allow no view, this copies."""
        first, count = self.axes[0], len(self.axes)
        if count == 1:
            return x, first
        x = move(x, self.axes, list(range(first, first + count)))
        return x.reshape([*x.shape[:first], -1, *x.shape[first + count :]]), first

    def mask(self, second: Any, indices: Callable[[int], Any]) -> Any:
        """Which elements count, in a shape that broadcasts to the input's."""
        if self.kind == "bools":
            return second
        along, axis = indices(self.length), self.axes[0]
        if self.kind == "bits":
            return (second[:, along // 32] >> along % 32) & 1 == 1
        lengths = second.reshape([*second.shape[:axis], 1, *second.shape[axis:]])
        return along.reshape([-1] + [1] * (len(self.input.shape) - axis - 1)) < lengths


def argreduce_call(case: Case, ar: Any, second: Any) -> Callable[[Any], Any]:
    """The call of our Python package on an input, for a case of the random sweep."""
    options: dict[str, Any] = {"axis": tuple(case.axes)}
    if case.kind != "none":
        options[{"bools": "where", "bits": "bitmask", "lengths": "lengths"}[case.kind]] = second
    if case.op in ("mean", "mean_var", "var", "std"):
        options["dtype"] = DTYPES[case.output]
    if case.op in NORMS:
        return functools.partial(ar.vector_norm, ord=NORMS[case.op], **options)
    return functools.partial(getattr(ar, case.op), **options)


def torch_sample(logits: Any, draw: Draw, torch: Any) -> Any:
    """A race of exponential times, which is what `torch.multinomial` runs after it has checked its input."""
    indices = None
    if draw.top_k:
        logits, indices = logits.topk(draw.top_k)
    elif draw.top_p < 1:
        logits, indices = logits.sort(descending=True)
    shares = (logits.float() / draw.temperature).softmax(-1)
    if draw.top_p < 1:
        shares = shares.masked_fill_(shares.cumsum(-1).sub_(shares) >= draw.top_p, 0)
    drawn = shares.div_(torch.empty_like(shares).exponential_()).argmax(-1, keepdim=True)
    return drawn if indices is None else indices.gather(-1, drawn)


def torch_call(case: Case, torch: Any, second: Any) -> Callable[[Any], Any] | None:
    """The call on an input, unless PyTorch can't take the view."""
    if min(case.input.strides) < 0:
        return None
    if draw := case.draw:
        return lambda x: torch_sample(x, draw, torch)
    axes, dtype, output = case.axes, getattr(torch, DTYPES[case.input.dtype]), getattr(torch, DTYPES[case.output])

    def arg(x: Any) -> Any:
        x, axis = case.merged(x, torch.movedim)
        return x.argmin(axis) if case.op == "argmin" else x.argmax(axis)

    def floats(x: Any) -> Any:
        return x if dtype.is_floating_point else x.to(output)

    calls: dict[str, Callable[[Any], Any]] = {
        "argmax": arg,
        "argmin": arg,
        "iamax": lambda x: arg(x.abs()),
        "topk": lambda x: x.topk(case.k, axes[0], sorted=case.sorted).indices,
        "sum": lambda x: x.sum(axes, dtype=output),
        "mean": lambda x: x.mean(axes, dtype=output),
        "mean_var": lambda x: torch.var_mean(x, axes, correction=0),
        "var": lambda x: floats(x).var(axes, correction=0),
        "std": lambda x: floats(x).std(axes, correction=0),
        **dict.fromkeys(NORMS, lambda x: torch.linalg.vector_norm(x, NORMS[case.op], axes)),
        "logsumexp": lambda x: x.logsumexp(axes),
        "count_nonzero": lambda x: torch.count_nonzero(x, axes),
        "max": lambda x: x.amax(axes),
        "add": lambda x: x + second,
        "floor_divide": lambda x: x // second,
    }
    if case.kind in ("none", "rhs"):
        return calls[case.op]
    if case.kind in ("segments", "giant"):
        return lambda x: torch.segment_reduce(x, "max", offsets=second, unsafe=True)

    mask = case.mask(second, lambda length: torch.arange(length, device=second.device))
    limits = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
    fill = {"argmax": limits.min, "max": limits.min, "argmin": limits.max, "logsumexp": -math.inf}.get(case.op, 0)
    if case.op not in ("mean", "mean_var", "var", "std"):
        return lambda x: calls[case.op](torch.where(mask, x, fill))
    counts = mask.expand(case.input.shape).sum(axes, keepdim=True)

    def mean(x: Any) -> Any:
        return torch.where(mask, x, 0).sum(axes, keepdim=True, dtype=output) / counts

    def mean_var(x: Any) -> Any:
        means = mean(x)
        return mean((x - means).square()), means

    calls = {
        "mean": mean,
        "mean_var": mean_var,
        "var": lambda x: mean_var(x)[0],
        "std": lambda x: mean_var(x)[0].sqrt(),
    }
    return calls[case.op]


def numpy_call(case: Case, np: Any, second: Any, scipy: Any = None) -> Callable[[Any], Any]:
    """The call on an input. With `scipy.special`, a logsumexp is that module's."""
    axes, dtype, output = tuple(case.axes), np.dtype(DTYPES[case.input.dtype]), np.dtype(DTYPES[case.output])
    if case.kind in ("segments", "giant"):
        starts = np.minimum(second[:-1], case.length - 1)
        return lambda x: np.maximum.reduceat(x, starts)
    mask = None if case.kind in ("none", "rhs") else case.mask(second, np.arange)
    where = {} if mask is None else {"where": mask}
    least, most = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-np.inf, np.inf)

    def filled(x: Any, value: float) -> Any:
        return x if mask is None else np.where(mask, x, dtype.type(value))

    def arg(x: Any) -> Any:
        x, axis = case.merged(filled(x, least if case.op == "argmax" else most), np.moveaxis)
        return x.argmax(axis) if case.op == "argmax" else x.argmin(axis)

    def topk(x: Any) -> Any:
        x = np.moveaxis(x, axes[0], -1)
        best = np.argpartition(x, -case.k, axis=-1)[..., -case.k :]
        if case.sorted:
            order = np.argsort(np.take_along_axis(x, best, -1), axis=-1)[..., ::-1]
            best = np.take_along_axis(best, order, -1)
        return np.moveaxis(best, -1, axes[0])

    def norm(x: Any) -> Any:
        return np.linalg.vector_norm(filled(x, 0).astype(output, copy=False), axis=axes, ord=NORMS[case.op])

    def logsumexp(x: Any) -> Any:
        x = filled(x, least).astype(output, copy=False)
        if scipy:
            return scipy.logsumexp(x, axes)
        peak = x.max(axes, keepdims=True)
        return np.log(np.exp(x - peak).sum(axes, keepdims=True)) + peak

    calls: dict[str, Callable[[Any], Any]] = {
        "argmax": arg,
        "argmin": arg,
        "topk": topk,
        "sum": lambda x: filled(x, 0).sum(axes, dtype=output),
        "mean": lambda x: x.mean(axes, **where),
        "mean_var": lambda x: (x.var(axes, dtype=output, **where), x.mean(axes, dtype=output, **where)),
        "var": lambda x: x.var(axes, dtype=output, **where),
        "std": lambda x: x.std(axes, dtype=output, **where),
        **dict.fromkeys(NORMS, norm),
        "logsumexp": logsumexp,
        "count_nonzero": lambda x: np.count_nonzero(filled(x, 0), axes),
        "max": lambda x: filled(x, least).max(axes),
        "add": lambda x: x + second,
        "floor_divide": lambda x: x // second,
    }
    return calls[case.op]
