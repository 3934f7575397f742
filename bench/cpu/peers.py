"""Times NumPy and PyTorch for the CPU benchmark, which starts this script.

Each line of input is JSON, and gets one line in reply. It loads two files, or gives a
case over them, or names a library to time on that case. The reply to the last is the
microseconds and the size of an element of the file `answer`, or empty if the library
can't run the case.
"""

import importlib
import json
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

DTYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "i8": "int8",
    "i32": "int32",
    "i64": "int64",
}


def optional(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"skipping {purpose}: Python has no {module}", file=sys.stderr)
        return None


np = optional("numpy", "NumPy and PyTorch")
torch = np and optional("torch", "PyTorch")
ml_dtypes = np and optional("ml_dtypes", "bf16 in NumPy")


@dataclass
class Case:
    op: str
    k: int
    dtype: str
    axes: list[int]
    shape: list[int]
    strides: list[int]
    offset: int

    def merged(self, view: Any) -> Any:
        """The view, for argmax and argmin with its reduced axes, which are neighbours, as one."""
        if len(self.axes) < 2 or not self.op.startswith("arg"):
            return view
        before, after = self.shape[: self.axes[0]], self.shape[self.axes[-1] + 1 :]
        return view.reshape([*before, -1, *after])

    @property
    def axis(self) -> int:
        return self.axes[0] if self.axes else 0


def numpy_call(case: Case, left: Any, right: Any) -> Callable[[], Any] | None:
    if case.dtype == "bf16" and not ml_dtypes:
        return None
    dtype = np.dtype(DTYPES[case.dtype])
    strides = [stride * dtype.itemsize for stride in case.strides]
    offset = case.offset * dtype.itemsize
    x = case.merged(np.ndarray(case.shape, dtype, left, offset, strides))
    y = right.view(dtype)

    def topk() -> Any:
        best = np.argpartition(x, -case.k, axis=-1)[..., -case.k :]
        order = np.argsort(np.take_along_axis(x, best, -1), axis=-1)[..., ::-1]
        return np.take_along_axis(best, order, -1)

    calls: dict[str, Callable[[], Any]] = {
        "argmax": lambda: x.argmax(case.axis),
        "argmin": lambda: x.argmin(case.axis),
        "sum": lambda: x.sum(tuple(case.axes), dtype=dtype),
        "max": lambda: x.max(tuple(case.axes)),
        "add": lambda: x + y,
        "floordivide": lambda: x // y,
        "topk": topk,
    }
    return calls[case.op]


def torch_call(case: Case, left: Any, right: Any) -> Callable[[], Any]:
    dtype = getattr(torch, DTYPES[case.dtype])
    whole = torch.from_numpy(left).view(dtype)
    x = case.merged(whole.as_strided(case.shape, case.strides, case.offset))
    y = torch.from_numpy(right).view(dtype) if right.size else None
    calls: dict[str, Callable[[], Any]] = {
        "argmax": lambda: x.argmax(case.axis),
        "argmin": lambda: x.argmin(case.axis),
        "sum": lambda: x.sum(tuple(case.axes), dtype=dtype),
        "max": lambda: x.amax(case.axes),
        "add": lambda: x + y,
        "floordivide": lambda: x // y,
        "topk": lambda: x.topk(case.k).indices,
    }
    return calls[case.op]


def least_time(call: Callable[[], Any], budget: float, slow: float) -> tuple[float, Any]:
    """The seconds of the fastest call, and the result of the last."""
    start, least, calls = time.perf_counter(), math.inf, 0
    while True:
        before = time.perf_counter()
        result = None
        result = call()
        after = time.perf_counter()
        least, calls = min(least, after - before), calls + 1
        if least > slow or (calls > 1 and after - start > budget):
            return least, result


def run(case: Case, sides: list[Any], request: dict[str, Any]) -> str:
    if request["library"] == "numpy":
        call = numpy_call(case, *sides)
    elif torch:
        torch.set_num_threads(request["threads"])
        call = torch_call(case, *sides)
    else:
        call = None
    if call is None:
        return ""
    seconds, answer = least_time(call, request["budget"], request["slow"])
    size = answer.itemsize
    if request["library"] == "pytorch":
        answer = answer.reshape(-1).view(torch.uint8).numpy()
    np.ascontiguousarray(answer).tofile("answer")
    return f"{seconds * 1e6} {size}"


def main() -> None:
    print("ready", flush=True)
    case, sides = None, []
    for line in sys.stdin:
        request, reply = json.loads(line), ""
        if "load" in request:
            sides = [np and np.fromfile(name, np.uint8) for name in request["load"]]
        elif "op" in request:
            case = Case(**request)
        elif np and case:
            reply = run(case, sides, request)
        print(reply, flush=True)


if __name__ == "__main__":
    main()
