"""Draws docs/sweep.svg and rewrites the tables of docs/performance.md, from the timings in results/.

A table stands between `<!-- KIND FILE [CASES [IMPLEMENTATIONS]] -->` and `<!-- end -->`, and has the timings of
that file whose names match the patterns. In CASES, `@argmax`, `@topk`, `@statistics` and `@others` stand for the
workloads of that kind. Several files, with commas between, give our times side by side, or rows of their own in these:

    random    our time over the floor, in a random sweep
    leads     each peer's time over ours
    awkward   our time on awkward data, over that on random data
    exact     the time of an exact sum over that of a plain one, from 64 MiB up
    sampling  the figures that sampling is judged by; a file of wgpu is also compared with one of CUDA
    iamax     the time of the example's own reduction over that of our argmax, and each peer's over it

A table whose timings are missing says so. The plot needs matplotlib.

Given the paths of TSV files, it changes nothing, and prints their tables of sampling and of iamax.
"""

import csv
import math
import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BENCH = Path(__file__).parent
DOCS = BENCH.parent / "docs"
OURS, FLOOR = "argreduce", "floor"
SWEEPS = {"cuda-sweep": "CUDA, H100", "wgpu-sweep": "wgpu, H100", "cpu-16-cores-sweep": "CPU, 16 cores"}
AXES = ["last", "first", "middle"]
KINDS = {
    "argmax": "argmax",
    "topk": r"(topk|unsorted)\d+",
    "statistics": "mean_var|var|std|norm.*|logsumexp|count_nonzero",
    "others": "sum|mean|max|add|floor_divide",
}
MISSING = "Not measured.\n"
ARGMAX = f"{OURS}-argmax"
# The cases of sampling, by kind.
NINE, FLAT, BF16 = r"^sample-\d+(-k50)?(-p90)?$", r"^sample-.*-flat$", r"^sample-.*-bf16$"
DRAWS = {"f32": NINE, "flat rows": FLAT, "bf16": BF16}

# Microseconds, by case and implementation.
Timings = dict[str, dict[str, float]]


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t")) if path.exists() else []


def workloads(kind: str) -> str:
    """A pattern for the whole names of the workloads of a kind."""
    chosen = [row["case"] for row in rows_of(BENCH / "cases.tsv") if re.fullmatch(KINDS[kind], row["op"])]
    return f"(?:^(?:{'|'.join(chosen)})$)"


def read(name: str, cases: str = "", implementations: str = "") -> Timings:
    timings: Timings = {}
    cases = re.sub(r"@(\w+)", lambda kind: workloads(kind[1]), cases)
    for row in rows_of(Path(name) if name.endswith(".tsv") else BENCH / "results" / f"{name}.tsv"):
        if re.search(cases, row["case"]) and re.search(implementations, row["implementation"]):
            timings.setdefault(row["case"], {})[row["implementation"]] = float(row["microseconds"])
    # The CPU's floor spins on every core, so any other work can hold it up. It is never above a real time.
    for times in timings.values():
        if Path(name).name.startswith("cpu") and FLOOR in times:
            times[FLOOR] = min(time for who, time in times.items() if who in (OURS, FLOOR) or is_peer(who))
    return timings


def side_by_side(files: list[str], cases: str) -> Timings:
    """Our times in several files, with each file as an implementation."""
    timings: Timings = {}
    for name in files:
        for case, times in read(name, cases).items():
            timings.setdefault(case, {})[name] = times[OURS]
    return timings


def is_peer(implementation: str) -> bool:
    return not implementation.startswith((OURS, FLOOR))


def rivalled(timings: Timings) -> Timings:
    """The cases that some peer ran."""
    return {case: times for case, times in timings.items() if any(map(is_peer, times))}


def names(timings: Timings) -> list[str]:
    return list(dict.fromkeys(name for times in timings.values() for name in times))


def figure(value: float) -> str:
    """With at least three digits."""
    return f"{value:,.{0 if value >= 1000 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return MISSING
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---", *["--:"] * (len(header) - 1)], *rows])


def cells(times: dict[str, float], columns: list[str]) -> list[str]:
    return [figure(times[name]) if name in times else "" for name in columns]


def peers_table(timings: Timings) -> str:
    """Ours beside the floor and each peer. A time that beats ours is bold."""
    peers = [name for name in names(timings) if is_peer(name)]
    rows = []
    for case, times in timings.items():
        ours = times[OURS]
        theirs = [
            f"**{cell}**" if times.get(name, ours) < ours else cell
            for name, cell in zip(peers, cells(times, peers), strict=True)
        ]
        ratio = f"{ours / times[FLOOR]:.2f}" if FLOOR in times else ""
        rows.append([case, *cells(times, [OURS, FLOOR]), ratio, *theirs])
    speedups = [[times[name] / times[OURS] for times in timings.values() if name in times] for name in peers]
    means = [["*÷ ours, geometric mean*", "", "", "", *(f"*{statistics.geometric_mean(s):.2f}*" for s in speedups)]]
    table = markdown(["µs", OURS, FLOOR, "÷ floor", *peers], rows + (means if peers else []))
    if len(peers) < 2:
        return table
    leads = [min(times[name] for name in peers if name in times) / times[OURS] for times in rivalled(timings).values()]
    return f"{table}\nThe fastest peer of each case takes {statistics.geometric_mean(leads):.2f}× our time.\n"


def best_table(timings: Timings) -> str:
    """Ours beside the floor and the fastest peer, which is bold if it beats ours."""
    rows = []
    for case, times in rivalled(timings).items():
        best = min(filter(is_peer, times), key=times.__getitem__)
        lead = times[best] / times[OURS]
        versus = [best, f"{lead:.2f}" if lead >= 1 else f"**{lead:.2f}**"]
        rows.append([case, *cells(times, [OURS, FLOOR]), f"{times[OURS] / times[FLOOR]:.2f}", *versus])
    return markdown(["µs", OURS, FLOOR, "÷ floor", "fastest peer", "its time ÷ ours"], rows)


def plain_table(timings: Timings) -> str:
    """Every time, with no comparison."""
    columns = names(timings)
    return markdown(["µs", *columns], [[case, *cells(times, columns)] for case, times in timings.items()])


def sweep_table(timings: Timings) -> str:
    """Our time over the floor, for each element type."""
    ratios: dict[str, list[tuple[float, str]]] = {}
    for case, times in timings.items():
        ratios.setdefault(case.split("/")[1], []).append((times[OURS] / times[FLOOR], case))
    rows = [
        [
            dtype,
            str(len(points)),
            f"{statistics.median(r for r, _ in points):.2f}",
            f"{max(points)[0]:.2f}",
            max(points)[1],
        ]
        for dtype, points in ratios.items()
    ]
    return markdown(["÷ floor", "points", "median", "worst", "at"], rows)


def random_table(files: list[str], cases: str = "") -> str:
    """Our time over the floor in each random sweep, and PyTorch's over ours where it was timed."""
    rows = []
    for name in files:
        if not (views := read(name, cases).values()):
            continue
        ratios = sorted(times[OURS] / times[FLOOR] for times in views)
        leads = [times["pytorch"] / times[OURS] for times in views if "pytorch" in times]
        summary = [statistics.geometric_mean(ratios), ratios[len(ratios) * 95 // 100], ratios[-1]]
        behind = f"{sum(lead < 1 / 1.05 for lead in leads)} of {len(leads)}"
        versus = [f"{statistics.geometric_mean(leads):.2f}", behind] if leads else ["", ""]
        rows.append([name, *(f"{ratio:.2f}" for ratio in summary), *versus])
    header = ["÷ floor", "geometric mean", "95th percentile", "worst", "PyTorch ÷ ours", "over 5% behind PyTorch"]
    return markdown(header, rows)


def leads_table(files: list[str], cases: str = "") -> str:
    """Each peer's time over ours, on the cases that it ran."""
    rows = []
    for name in files:
        timings = read(name, cases)
        for peer in filter(is_peer, names(timings)):
            leads = [times[peer] / times[OURS] for times in timings.values() if peer in times]
            summary = [f"{statistics.geometric_mean(leads):.2f}", f"{min(leads):.2f}"]
            counts = [str(sum(lead < least for lead in leads)) for least in (1.5, 1)]
            rows.append([f"{name}, {peer}", str(len(leads)), *summary, *counts])
    return markdown(["its time ÷ ours", "points", "geometric mean", "least", "under 1.5", "under 1"], rows)


def awkward_table(files: list[str], cases: str = "") -> str:
    """Our time on each pattern of data over that on random data: the worst of the workloads, and which that is."""
    rows = []
    for name in files:
        timings, chosen = read(name), read(name, cases)
        ratios: dict[str, list[tuple[float, str]]] = {}
        for case, times in timings.items():
            stem, _, pattern = case.rpartition("/")
            usual = timings.get(f"{stem}/random") or timings.get(stem)
            if usual and pattern != "random" and stem.partition("/")[0] in chosen:
                ratios.setdefault(pattern, []).append((times[OURS] / usual[OURS], stem))
        for pattern, points in ratios.items():
            mean = statistics.geometric_mean(ratio for ratio, _ in points)
            rows.append([f"{name}, {pattern}", f"{mean:.2f}", f"{max(points)[0]:.2f}", max(points)[1]])
    return markdown(["÷ random data", "geometric mean", "worst", "at"], rows)


def exact_table(files: list[str]) -> str:
    """The default sum's time over the plain one's. Files joined by `+` make one row."""
    tables = {row["case"]: row for row in rows_of(BENCH / "cases.tsv")}
    tables |= {f"view/{row['case']}": row for row in rows_of(BENCH / "views.tsv")}
    rows = []
    for joined in files:
        ratios: dict[str, list[float]] = {}
        for name in joined.split("+"):
            for case, times in read(name).items():
                if f"{OURS}-fast" not in times or not (case in tables or case.startswith("random/")):
                    continue
                dtype = tables[case]["dtype"] if case in tables else case.split()[2]
                if case in tables:
                    shape = tables[case]["cpu_shape" if name.startswith("cpu") else "shape"]
                    if math.prod(map(int, shape.split(","))) * int(dtype[-2:]) // 8 < 64 << 20:
                        continue
                kind = "f64" if dtype == "f64" else "f32 and narrower"
                ratios.setdefault(kind, []).append(times[OURS] / times[f"{OURS}-fast"])
        for kind, points in sorted(ratios.items()):
            summary = [f"{statistics.geometric_mean(points):.2f}", f"{max(points):.2f}"]
            rows.append([f"{joined.partition('+')[0]}, {kind}", str(len(points)), *summary])
    return markdown(["exact ÷ plain", "points", "geometric mean", "worst"], rows)


def ratios_of(timings: Timings, above: str, below: str) -> dict[str, float]:
    """One implementation's time over another's, on each case that both ran."""
    return {case: times[above] / times[below] for case, times in timings.items() if above in times and below in times}


def ratios_table(rows: dict[str, dict[str, float]]) -> str:
    """A summary of each set of ratios that is not empty."""
    summaries = (statistics.geometric_mean, min, max)
    lines = [
        [name, str(len(ratios)), *(figure(summary(ratios.values())) for summary in summaries)]
        for name, ratios in rows.items()
        if ratios
    ]
    return markdown(["ratio", "points", "geometric mean", "least", "greatest"], lines)


def sampling_table(files: list[str]) -> str:
    """Each peer's time over ours, ours over that of our argmax and of CUDA, and what log-probabilities add."""
    rows, cuda = {}, next((name for name in files if "cuda" in Path(name).name), None)
    for name in files:
        for kind, cases in DRAWS.items():
            timings, title = read(name, cases), f"{Path(name).stem}, {kind}"
            for peer in filter(is_peer, names(timings)):
                rows[f"{title}: {peer} ÷ ours"] = ratios_of(timings, peer, OURS)
            rows[f"{title}: ours ÷ our argmax"] = ratios_of(timings, OURS, ARGMAX)
            if cuda and "wgpu" in Path(name).name:
                rows[f"{title}: ours ÷ CUDA's"] = ratios_of(side_by_side([name, cuda], cases), name, cuda)
            rows[f"{title}: with its log-probability ÷ without"] = ratios_of(timings, f"{OURS}-logprob", OURS)
            rows[f"{title}: with the best 5 too ÷ without"] = ratios_of(timings, f"{OURS}-top5", OURS)
    return ratios_table(rows)


def iamax_table(files: list[str]) -> str:
    rows = {}
    for name in files:
        timings = read(name, "^random-iamax/")
        rows[f"{Path(name).stem}: iamax ÷ our argmax"] = ratios_of(timings, OURS, ARGMAX)
        for peer in filter(is_peer, names(timings)):
            rows[f"{Path(name).stem}: {peer} ÷ iamax"] = ratios_of(timings, peer, OURS)
    return ratios_table(rows)


def fill(marker: re.Match[str]) -> str:
    kind, name, *patterns = marker[1].split()
    summaries: dict[str, Callable[..., str]] = {
        "random": random_table,
        "leads": leads_table,
        "awkward": awkward_table,
        "exact": exact_table,
        "sampling": sampling_table,
        "iamax": iamax_table,
    }
    if kind in summaries:
        return f"<!-- {marker[1]} -->\n{summaries[kind](name.split(','), *patterns)}<!-- end -->"
    timings = side_by_side(name.split(","), *patterns) if "," in name else read(name, *patterns)
    table = {"peers": peers_table, "best": best_table, "plain": plain_table, "sweep": sweep_table}[kind]
    return f"<!-- {marker[1]} -->\n{table(timings) if timings else MISSING}<!-- end -->"


def draw(panel: "Axes", timings: Timings, axis: str, peers: list[str]) -> None:
    def points(name: str, pattern: str) -> tuple[list[int], list[float]]:
        cases = [case for case, times in timings.items() if name in times and re.match(pattern, case)]
        return [int(c.rpartition("/")[2]) for c in cases], [timings[c][name] / timings[c][FLOOR] for c in cases]

    panel.plot(*points(OURS, f"{axis}/"), ".", color="0.7", markersize=3, label="argreduce, other types and data")
    for number, name in enumerate(peers):
        panel.plot(*points(name, f"{axis}/f32/plain/"), color=f"C{number}", linewidth=1, label=name)
    panel.plot(*points(OURS, f"{axis}/f32/plain/"), color="black", linewidth=2, label=OURS)
    panel.set_xscale("log", base=2)
    panel.set_yscale("log")
    panel.set_yticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    panel.set_ylim(0.6, 100)
    panel.minorticks_off()
    panel.grid(axis="y", color="0.9")


def plot(path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": OURS})
    whole, panels = plt.subplots(
        len(SWEEPS), len(AXES), figsize=(10, 7), sharex=True, sharey=True, layout="constrained"
    )
    for row, (name, title) in zip(panels, SWEEPS.items(), strict=True):
        timings = read(name)
        for panel, axis in zip(row, AXES, strict=True):
            draw(panel, timings, axis, [name for name in names(timings) if is_peer(name)])
            panel.set_title(f"{title}: {axis} axis", fontsize=9)
        row[-1].legend(*row[0].get_legend_handles_labels(), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    whole.supxlabel("length of the reduced axis, at a fixed total size", fontsize=9)
    whole.supylabel("time of an f32 argmax ÷ the memory floor (lower is better)", fontsize=9)
    whole.savefig(path, metadata={"Date": None})


def show(files: list[str]) -> None:
    if missing := [name for name in files if not (name.endswith(".tsv") and Path(name).is_file())]:
        sys.exit(f"{missing[0]} is not a .tsv file")
    for name in files:
        if timings := read(name, "^(behind/)?sample-"):
            print(f"{name}\n\n{plain_table(timings)}")
    print(*(table for table in (sampling_table(files), iamax_table(files)) if table != MISSING), sep="\n")


def main() -> None:
    if files := sys.argv[1:]:
        show(files)
        return
    page = DOCS / "performance.md"
    page.write_text(re.sub(r"<!-- (.*?) -->\n(?s:.*?)<!-- end -->", fill, page.read_text()))
    plot(DOCS / "sweep.svg")


if __name__ == "__main__":
    main()
