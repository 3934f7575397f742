"""Times what a call of our Python package costs the host, beside NumPy's and PyTorch's own, and prints TSV.

The inputs are so small that the work itself doesn't count. A call on CUDA is timed until it has queued its kernel.
"""

import functools
import importlib
import importlib.util
import timeit
from collections.abc import Callable
from typing import Any

ar: Any = importlib.import_module("argreduce")
np: Any = importlib.import_module("numpy")

# Few enough that CUDA's queue never fills up.
CALLS = 200
REPEATS = 200


def microseconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    return min(timeit.repeat(call, setup=wait, number=CALLS, repeat=REPEATS)) / CALLS * 1e6


def compare(place: str, peer: str, library: Any, x: Any, wait: Callable[[], object] = lambda: None) -> None:
    for operation in ("argmax", "sum"):
        for name, module in (("argreduce", ar), (peer, library)):
            call = functools.partial(getattr(module, operation), x, -1)
            print(f"{place}/{operation}\t{name}\t{microseconds(call, wait):.3f}")


def main() -> None:
    print("case\timplementation\tmicroseconds")
    x = np.random.default_rng(0).standard_normal((4, 16), np.float32)
    compare("numpy", "numpy", np, x)
    if importlib.util.find_spec("torch"):
        torch: Any = importlib.import_module("torch")
        compare("torch-cpu", "pytorch", torch, torch.from_numpy(x))
        if torch.cuda.is_available():
            compare("torch-cuda", "pytorch", torch, torch.from_numpy(x).cuda(), torch.cuda.synchronize)


if __name__ == "__main__":
    main()
