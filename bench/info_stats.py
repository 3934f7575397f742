"""Times `argreduce info --stats` against the NumPy loop that does the same, and finds the peak memory of each.

    python bench/info_stats.py target/release/argreduce model.safetensors

The two run in turn, on a file that is in the page cache, and the least time of each counts. Times are processor
time, user and system, summed over all threads, so neither more cores nor a busy machine moves the ratio much. The
program's is that of its whole process, and the loop's leaves out starting Python. The answers must agree.
It needs Linux, GNU time, numpy and safetensors, and a checkpoint of finite numbers in types that NumPy has.
"""

import importlib
import json
import math
import resource
import subprocess
import sys
import time

import numpy as np

RUNS = 7
# The statistics of each tensor, by its name.
Table = dict[str, dict[str, float]]


def numpy_loop(path: str) -> tuple[Table, float]:
    """The statistics, and the seconds that they took."""
    # The type checker runs where safetensors isn't installed.
    safe_open = importlib.import_module("safetensors").safe_open
    table: Table = {}
    start = time.process_time()
    with safe_open(path, framework="numpy") as file:
        for name in file.keys():  # noqa: SIM118 (it is no dict)
            x = file.get_tensor(name)
            table[name] = {
                "min": float(x.min()),
                "max": float(x.max()),
                "mean": float(x.mean()),
                "std": float(x.std()),
                "nans": int(np.count_nonzero(np.isnan(x))),
                "infinities": int(np.count_nonzero(np.isinf(x))),
                "zeros": int(np.count_nonzero(x == 0)),
            }
    return table, time.process_time() - start


def program(executable: str, path: str) -> tuple[Table, float, int]:
    """The statistics, the seconds that they took, and the peak resident memory in KiB."""
    # A child of this process would inherit its peak, so GNU time starts the program.
    command = ["time", "--format=%M", executable, "info", path, "--stats", "--format", "json"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return {row["name"]: row for row in json.loads(done.stdout)}, seconds, int(done.stderr.split()[-1])


def check(ours: Table, theirs: Table) -> None:
    if ours.keys() != theirs.keys():
        sys.exit("the two list different tensors")
    for name, row in theirs.items():
        for column, value in row.items():
            tolerance = 0 if isinstance(value, int) else 1e-4
            if not math.isclose(ours[name][column], value, rel_tol=tolerance, abs_tol=tolerance * row["std"]):
                sys.exit(f"the {column} of {name} is {ours[name][column]}, and {value} in NumPy")


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    executable, path = sys.argv[1:]
    our_time, their_time, our_peak = math.inf, math.inf, 0
    for _ in range(RUNS):
        theirs, seconds = numpy_loop(path)
        their_time = min(their_time, seconds)
        ours, seconds, peak = program(executable, path)
        our_time, our_peak = min(our_time, seconds), max(our_peak, peak)
        check(ours, theirs)
    their_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"NumPy {np.__version__}: {their_time * 1e3:.0f} ms, {their_peak / 1024:.0f} MiB")
    print(f"argreduce: {our_time * 1e3:.0f} ms, {our_peak / 1024:.0f} MiB")
    print(f"NumPy's processor time over argreduce's: {their_time / our_time:.1f}")


if __name__ == "__main__":
    main()
