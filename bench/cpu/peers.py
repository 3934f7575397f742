"""Times NumPy, SciPy, PyTorch and our Python package for the CPU benchmark, which starts this script.

Each line of input is JSON, and gets one line in reply. It loads the input or the second operand from a file, or
gives a case over them, or names a library to time on that case. The reply to the last is the
microseconds and the size of an element of the file `answer` if that was asked for, or empty if the library
can't run the case.
"""

import functools
import importlib
import json
import math
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from bench.harness.operations import DTYPES, Case, View, argreduce_call, numpy_call, torch_call


def optional(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"skipping {purpose}: Python has no {module}", file=sys.stderr)
        return None


np = optional("numpy", "NumPy and PyTorch")
torch = np and optional("torch", "PyTorch")
scipy = np and optional("scipy.special", "SciPy")
ml_dtypes = np and optional("ml_dtypes", "bf16 in NumPy")
ar = np and optional("argreduce", "our Python package")


def numpy_view(view: View | None, data: Any) -> Any:
    if view is None:
        return None
    dtype = np.dtype(DTYPES[view.dtype])
    strides = [stride * dtype.itemsize for stride in view.strides]
    return np.ndarray(view.shape, dtype, data, view.offset * dtype.itemsize, strides)


def torch_view(view: View | None, data: Any) -> Any:
    if view is None:
        return None
    whole = torch.from_numpy(data).view(getattr(torch, DTYPES[view.dtype]))
    return whole.as_strided(view.shape, view.strides, view.offset)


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
    call: Callable[[Any], Any] | None = None
    view = torch_view if request["library"] == "pytorch" else numpy_view
    in_scipy = request["library"] == "scipy"
    if in_scipy and not (scipy and case.op == "logsumexp"):
        return ""
    if view is numpy_view and (case.input.dtype != "bf16" or ml_dtypes):
        second = view(case.second, sides[1])
        if request["library"] == "argreduce-python":
            call = ar and argreduce_call(case, ar, second)
        else:
            call = numpy_call(case, np, second, in_scipy and scipy)
    elif view is torch_view and torch:
        torch.set_num_threads(request["threads"])
        call = torch_call(case, torch, view(case.second, sides[1]))
    if call is None:
        return ""
    seconds, answer = least_time(
        functools.partial(call, view(case.input, sides[0])), request["budget"], request["slow"]
    )
    if not request["answer"]:
        return f"{seconds * 1e6} 0"
    if case.op == "mean_var":
        answer = (torch if view is torch_view else np).stack(answer[::-1], -1)
    # PyTorch gives statistics in the input's type.
    if view is torch_view and answer.is_floating_point():
        answer = answer.to(getattr(torch, DTYPES[case.output]))
    size = answer.itemsize
    if view is torch_view:
        answer = answer.contiguous().reshape(-1).view(torch.uint8).numpy()
    np.ascontiguousarray(answer).tofile("answer")
    return f"{seconds * 1e6} {size}"


def main() -> None:
    warnings.simplefilter("ignore", RuntimeWarning)
    print("ready", flush=True)
    case, sides = None, [None, None]
    for line in sys.stdin:
        request, reply = json.loads(line), ""
        if "load" in request:
            sides[request["load"]] = np and np.fromfile("data", np.uint8)
        elif "op" in request:
            case = Case.of(request)
        elif np and case:
            reply = run(case, sides, request)
        print(reply, flush=True)


if __name__ == "__main__":
    main()
