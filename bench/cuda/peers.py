"""Times the floor and the peers for the CUDA benchmark, which starts this script.

Each line of its input is a case as JSON. It checks each peer's answer
and prints the timings as TSV. It needs nvcc, PyTorch and JAX.
"""

import ctypes
import faulthandler
import functools
import importlib.util
import json
import math
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.cuda import libraries, sampling
from bench.cuda.libraries import succeed
from bench.harness import operations

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_ENABLE_X64"] = "true"
torch: Any = importlib.import_module("torch")

CALLS, REPLAYS = 20, 15
# A slow peer gets fewer calls and replays, so that it takes about this many microseconds.
BUDGET = 150_000
# The seconds after which a case of FlashInfer's is taken to hang, which ends the script.
TIME_LIMIT = 10

Timing = tuple[str, str, float]
# Gives the microseconds of a call, which is passed its number.
Clock = Callable[[Callable[[int], object]], float]


class WrongAnswer(Exception):
    """A peer's fault, not the benchmark's: its time is left out."""


@dataclass
class Case:
    name: str
    spec: operations.Case
    storage: int
    input_bytes: int
    output_bytes: int
    copies: int
    behind: bool
    implementations: list[str]

    @functools.cached_property
    def inputs(self) -> list[Any]:
        """The view of each copy."""
        view = self.spec.input
        dtype = getattr(torch, operations.DTYPES[view.dtype])

        if self.spec.draw:
            # The benchmark has written the distinct rows there.
            rows = torch.frombuffer(bytearray(Path("logits.f32").read_bytes()), dtype=torch.float32)
            rows = rows.view(-1, view.shape[1]).cuda().to(dtype)
            return [rows[torch.arange(view.shape[0], device="cuda") % len(rows)] for _ in range(self.copies)]

        def random() -> Any:
            if dtype.is_floating_point:
                return torch.randn(self.storage, dtype=dtype, device="cuda")
            limits = torch.iinfo(dtype)
            return torch.randint(limits.min, limits.max, [self.storage], dtype=dtype, device="cuda")

        return [random().as_strided(view.shape, view.strides, view.offset) for _ in range(self.copies)]

    @functools.cached_property
    def merged(self) -> list[Any]:
        """The same with the reduced axes as one."""
        return [self.spec.merged(x, torch.movedim)[0] for x in self.inputs]

    @functools.cached_property
    def operation(self) -> Callable[[Any], Any] | None:
        return operations.torch_call(self.spec, torch, self.second())

    def ours(self) -> Callable[[Any], Any] | None:
        """The same in our Python package, if that is installed and PyTorch can make the view."""
        if min(self.spec.input.strides) < 0 or not importlib.util.find_spec("argreduce"):
            return None
        call = operations.argreduce_call(self.spec, importlib.import_module("argreduce"), self.second())
        # The first call loads the kernel, and a clock would take that for its time.
        call(self.inputs[0])
        return call

    def second(self) -> Any:
        """The second operand, drawn as `Case::second` of the harness draws it."""
        view, kind, length = self.spec.second, self.spec.kind, self.spec.length
        if view is None:
            return None
        count = 1 + sum((size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True))
        if kind in ("segments", "giant"):
            cuts = torch.arange(1, count - 1) if kind == "giant" else torch.randint(length, [count - 2])
            return torch.cat([torch.tensor([0, length]), cuts]).cuda().sort().values
        ranges = {
            "rhs": (1, 1001),
            "bools": (0, 2),
            "bits": (-(2**31), 2**31),
            "lengths": (-(-length // 2), length + 1),
        }
        data = torch.randint(*ranges[kind], [count], dtype=getattr(torch, operations.DTYPES[view.dtype]), device="cuda")
        return data.as_strided(view.shape, view.strides)

    def check(self, answer: Any) -> None:
        """Checks an answer for the first copy. Peers break ties as they like, so indices are held to their values."""
        op = self.spec.op
        x, axis = self.spec.merged(self.inputs[0], torch.movedim) if self.spec.axes else (self.inputs[0], 0)
        # To gather from outside the axis would trap, and so end the timing of every later peer too.
        if op in ("argmax", "topk") and not 0 <= answer.long().min() <= answer.long().max() < x.shape[axis]:
            raise WrongAnswer
        if self.spec.draw:
            right = sampling.are_kept(answer, x, self.spec.draw)
        elif op == "argmax":
            right = torch.equal(x.gather(axis, answer.long().reshape(x.amax(axis, True).shape)), x.amax(axis, True))
        elif op == "topk":
            found = x.gather(axis, answer.long())
            found = found if self.spec.sorted else found.sort(axis, descending=True).values
            right = torch.equal(found, x.sort(axis, descending=True).values.narrow(axis, 0, self.spec.k))
        elif op in ("mean_var", "var", "std", "logsumexp", *operations.NORMS) and self.operation:
            exact = self.operation(self.inputs[0].double())
            pairs = zip(answer, exact, strict=True) if op == "mean_var" else [(answer, exact)]
            right = all(torch.allclose(found.double(), exact, rtol=0.01, atol=0.001) for found, exact in pairs)
        elif op == "sum" and x.is_floating_point():
            exact = x.sum(axis, dtype=torch.float64)
            right = torch.allclose(answer.double(), exact, rtol=0.01, atol=0.01 * math.sqrt(x.shape[axis]))
        else:
            right = self.operation is not None and torch.equal(answer, self.operation(self.inputs[0]))
        if not right:
            raise WrongAnswer


def elapsed(run: Callable[[], object], times: int) -> float:
    """The median microseconds of `run` on the GPU. All runs are queued before any is read."""
    stamps = [torch.cuda.Event(enable_timing=True) for _ in range(times + 1)]
    for stamp in stamps:
        run()
        stamp.record()
    torch.cuda.synchronize()
    return float(statistics.median(a.elapsed_time(b) * 1e3 for a, b in zip(stamps, stamps[1:], strict=False)))


def captured(record: Callable[[], object]) -> Any:
    graph = torch.cuda.CUDAGraph()
    # JAX frees memory on threads of its own, which would end a capture in the default mode.
    graph.capture_begin(capture_error_mode="thread_local")
    record()
    graph.capture_end()
    return graph


def replayed(run: Callable[[int], object]) -> float:
    """As `replayed` of src/clock.rs."""
    once = elapsed(lambda: run(0), 1)
    calls = max(1, min(CALLS, int(BUDGET / 4 / once)))

    def record() -> None:
        for call in range(calls):
            run(call)

    graph = captured(record)
    return elapsed(graph.replay, max(1, min(REPLAYS, int(BUDGET / once / calls)))) / calls


class Call(ctypes.Structure):
    _fields_ = (
        ("dtype", ctypes.c_char_p),
        *(
            (name, ctypes.c_uint64)
            for name in ["input", "output", "offsets", "rows", "len", "scratch", "scratch_bytes", "stream"]
        ),
    )


class Peers:
    def __init__(self, library: ctypes.CDLL, flashinfer: ctypes.CDLL | None, draws: ctypes.CDLL | None) -> None:
        self.library, self.flashinfer, self.draws = library, flashinfer, draws
        self.library.launch_floor.argtypes = [ctypes.c_uint64] * 4 + [ctypes.c_int] * 2 + [ctypes.c_uint64]
        self.library.launch_lead_in.argtypes = [ctypes.c_uint64] * 2
        self.word = torch.zeros(1, dtype=torch.int32, device="cuda")
        self.stream = torch.cuda.current_stream().cuda_stream
        self.scratch = torch.zeros(16 << 20, dtype=torch.uint8, device="cuda")
        self.floors: dict[tuple[int, int, Clock], float] = {}

    def time(self, case: Case, name: str) -> Iterator[Timing]:
        if name == "step":
            yield from self.step(case)
            return
        methods: dict[str, Callable[[Clock], float | None]] = {
            "floor": lambda clock: self.floor(case, clock),
            "pytorch": lambda clock: self.eager(case, clock, case.operation),
            "argreduce-python": lambda clock: self.eager(case, clock, case.ours()),
            "torch.compile": lambda clock: self.compiled(case, clock),
            "cub": lambda clock: self.cub(case, clock, fixed=False),
            "cub-fixed": lambda clock: self.cub(case, clock, fixed=True),
            "flashinfer": lambda clock: (self.flashinfer_draw if case.spec.draw else self.flashinfer_topk)(case, clock),
            "flashinfer-unstable": lambda clock: self.flashinfer_draw(case, clock, stable=False),
            "jax": lambda _: self.jax(case),
        }
        clocks: dict[str, Clock] = {case.name: replayed}
        # JAX is timed from the host, where no kernel can be put before each call.
        if case.behind and name != "jax":
            clocks[f"behind/{case.name}"] = self.behind
        for row, clock in clocks.items():
            if (microseconds := methods[name](clock)) is not None:
                yield row, name, microseconds

    def behind(self, run: Callable[[int], object]) -> float:
        """As `behind` of src/clock.rs."""

        def lead_in(_: int) -> None:
            succeed(self.library.launch_lead_in(self.word.data_ptr(), self.stream))

        def both(call: int) -> None:
            lead_in(call)
            run(call)

        return replayed(both) - replayed(lead_in)

    def floor(self, case: Case, clock: Clock) -> float:
        """The best of six grids."""
        reads, writes = case.input_bytes // 16, math.ceil(case.output_bytes / 16)
        if (reads, writes, clock) not in self.floors:
            inputs = torch.empty([case.copies, (reads + 15) // 16 * 16, 4], dtype=torch.int32, device="cuda").random_()
            output = torch.empty([writes, 4], dtype=torch.int32, device="cuda")
            addresses = [copy.data_ptr() for copy in inputs]

            def launch(blocks: int, threads: int, call: int) -> None:
                arguments = (addresses[call % case.copies], reads, output.data_ptr(), writes, blocks, threads)
                succeed(self.library.launch_floor(*arguments, self.stream))

            units = torch.cuda.get_device_properties(0).multi_processor_count
            grids = [(units, 1024), (2 * units, 1024), (8 * units, 256), (64 * units, 256)]
            grids += [(math.ceil(reads / 256 / vectors), 256) for vectors in (1, 4)]
            self.floors[reads, writes, clock] = min(clock(functools.partial(launch, *grid)) for grid in grids)
        return self.floors[reads, writes, clock]

    def eager(self, case: Case, clock: Clock, operation: Callable[[Any], Any] | None) -> float | None:
        if operation is None:
            return None
        # On the views, PyTorch is the only peer, and nothing else of its kind could vouch for it.
        if case.spec.op == "topk" or not case.name.startswith(("view/", "random/", "random-iamax/")):
            case.check(operation(case.inputs[0]))
        return clock(lambda call: operation(case.inputs[call % case.copies]))

    def compiled(self, case: Case, clock: Clock) -> float | None:
        torch.compiler.reset()
        return self.eager(case, clock, torch.compile(case.operation, dynamic=False, fullgraph=True))

    def cub(self, case: Case, clock: Clock, fixed: bool) -> float | None:
        x = case.merged[0]
        if (
            not x.is_contiguous()
            or case.spec.axes[0] != x.dim() - 1
            or (fixed and self.library.cub_version() < 300_100)
        ):
            return None
        length = x.shape[-1]
        rows = x.numel() // length
        offsets = torch.arange(rows + 1, device="cuda") * length
        output = torch.zeros([rows + 1, 4 if x.element_size() == 8 else 2], dtype=torch.int32, device="cuda")

        def launch(call: int) -> None:
            pointers = (
                case.merged[call % case.copies].data_ptr(),
                output.data_ptr(),
                0 if fixed else offsets.data_ptr(),
            )
            scratch = (self.scratch.data_ptr(), self.scratch.numel())
            succeed(
                self.library.launch_cub(
                    ctypes.byref(Call(case.spec.input.dtype.encode(), *pointers, rows, length, *scratch, self.stream))
                )
            )

        launch(0)
        case.check(output[:rows, 0])
        return clock(launch)

    def flashinfer_topk(self, case: Case, clock: Clock) -> float | None:
        """As `flashinfer.top_k` calls its kernels, but with narrow indices. Sorted, it is their stable form."""
        spec, view = case.spec, case.spec.input
        if not self.flashinfer or view.dtype not in ("f16", "bf16", "f32") or min(view.strides) < 0:
            return None
        x = case.inputs[0]
        if not x.is_contiguous() or spec.axes[0] != x.dim() - 1 or x.data_ptr() % 16:
            return None
        # Its blocks hold a row in their shared memory and wait for each other, for ever if they don't all fit.
        device = torch.cuda.get_device_properties(0)
        if spec.length * x.element_size() > device.multi_processor_count * (
            device.shared_memory_per_block_optin - 8192
        ):
            return None
        indices = torch.zeros([*x.shape[:-1], spec.k], dtype=torch.int32, device="cuda")
        values, states = torch.zeros_like(indices, dtype=x.dtype), torch.zeros_like(self.scratch)
        sorts_itself = spec.sorted and spec.k <= 2048
        function = self.flashinfer.launch_topk
        function.argtypes = [ctypes.c_char_p] + [ctypes.c_uint64] * 10

        def launch(call: int) -> Any:
            pointers = [each.data_ptr() for each in (case.inputs[call % case.copies], indices, values, states)]
            sizes = (x.numel() // spec.length, spec.length, spec.k)
            succeed(function(view.dtype.encode(), *pointers, *sizes, sorts_itself, spec.sorted, self.stream))
            if sorts_itself or not spec.sorted:
                return indices
            return indices.gather(-1, values.sort(dim=-1, descending=True, stable=True).indices)

        return watched(case, clock, launch)

    def flashinfer_draw(self, case: Case, clock: Clock, stable: bool = True) -> float | None:
        if not (self.flashinfer and self.draws and case.spec.draw):
            return None
        launch = sampling.flashinfer(torch, self.flashinfer, self.draws, case.inputs, case.spec.draw, stable)
        return watched(case, clock, launch)

    def jax(self, case: Case) -> float | None:
        """From the host, 30 calls back to back, so only where a call is long enough to hide that. It has no views."""
        if case.input_bytes < 64 << 20 or not case.inputs[0].is_contiguous():
            return None
        jax: Any = importlib.import_module("jax")
        inputs = [jax.dlpack.from_dlpack(x) for x in case.merged]
        torch.cuda.synchronize()
        operation = jax.jit(lambda x: x.argmax(case.spec.axes[0]))
        case.check(torch.from_dlpack(operation(inputs[0]).block_until_ready()))

        def batch() -> float:
            start = time.perf_counter()
            for call in range(30):
                answer = operation(inputs[call % case.copies])
            answer.block_until_ready()
            return (time.perf_counter() - start) * 1e6 / 30

        first = batch()
        return first if first * 30 > BUDGET else statistics.median([first, batch(), batch()])

    def step(self, case: Case) -> Iterator[Timing]:
        """From launch to the tokens on the host, launched plainly and as a graph."""
        logits = case.inputs[0]
        tokens = logits.argmax(-1)
        graph = captured(lambda: torch.argmax(logits, -1, out=tokens))
        for name, launch in [
            ("pytorch", lambda: torch.argmax(logits, -1, out=tokens)),
            ("pytorch-graph", graph.replay),
        ]:
            times = []
            for _ in range(1000):
                start = time.perf_counter()
                launch()
                tokens.tolist()
                times.append((time.perf_counter() - start) * 1e6)
            yield f"step/{case.name}", name, statistics.median(times)


def watched(case: Case, clock: Clock, launch: Callable[[int], Any]) -> float:
    """Checks and times a call that may hang."""
    faulthandler.dump_traceback_later(TIME_LIMIT, exit=True)
    try:
        case.check(launch(0))
        return clock(launch)
    finally:
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    failed, start = False, time.monotonic()
    with torch.cuda.stream(torch.cuda.Stream()):
        requests = [json.loads(line) for line in sys.stdin]
        # FlashInfer comes last, so that a call that hangs loses no other peer's timings.
        last = []
        for each in requests:
            late = [name for name in each["implementations"] if name.startswith("flashinfer")]
            each["implementations"] = [name for name in each["implementations"] if name not in late]
            last += [{**each, "implementations": late}] if late else []
        draws = libraries.flashinfer(name="flashinfer_sampling") if any(each["draw"] for each in last) else None
        peers = Peers(libraries.peers(), libraries.flashinfer() if last else None, draws)
        print(f"PyTorch {torch.__version__}, CUB {peers.library.cub_version()}", file=sys.stderr)
        for fields in requests + last:
            spec = operations.Case.of(fields)
            case = Case(spec=spec, **fields)
            print(f"{time.monotonic() - start:4.0f} s  {case.name}", file=sys.stderr)
            for name in case.implementations:
                try:
                    for timing in peers.time(case, name):
                        print(*timing, sep="\t", flush=True)
                except WrongAnswer:
                    print(f"{case.name}: {name} gave a wrong answer", file=sys.stderr)
                except Exception:  # noqa: BLE001  One peer's failure must not lose the others' timings.
                    print(f"{case.name}: {name} failed\n{traceback.format_exc()}", file=sys.stderr)
                    failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
