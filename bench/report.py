"""Draws docs/sweep.svg and rewrites the tables of docs/performance.md, from the timings in results/.

A table stands between `<!-- KIND FILE [CASES [IMPLEMENTATIONS]] -->` and `<!-- end -->`, and has the timings of
that file whose names match the patterns. Several files, with commas between, give our times side by side, or for the
kind `random` a row each.
It needs matplotlib.
"""

import csv
import re
import statistics
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

BENCH = Path(__file__).parent
DOCS = BENCH.parent / "docs"
OURS, FLOOR = "argreduce", "floor"
SWEEPS = {"cuda-sweep": "CUDA, H100", "wgpu-sweep": "wgpu, H100", "cpu-16-cores-sweep": "CPU, 16 cores"}
AXES = ["last", "first", "middle"]

# Microseconds, by case and implementation.
Timings = dict[str, dict[str, float]]


def read(name: str, cases: str = "", implementations: str = "") -> Timings:
    timings: Timings = {}
    with (BENCH / "results" / f"{name}.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if re.search(cases, row["case"]) and re.search(implementations, row["implementation"]):
                timings.setdefault(row["case"], {})[row["implementation"]] = float(row["microseconds"])
    # The CPU's floor spins on every core, so any other work can hold it up. It is never above a real time.
    for times in timings.values():
        if name.startswith("cpu") and FLOOR in times:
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


def names(timings: Timings) -> list[str]:
    return list(dict.fromkeys(name for times in timings.values() for name in times))


def figure(value: float) -> str:
    """With at least three digits."""
    return f"{value:,.{0 if value >= 1000 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def markdown(header: list[str], rows: list[list[str]]) -> str:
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
    leads = [min(times[name] for name in peers if name in times) / times[OURS] for times in timings.values()]
    return f"{table}\nThe fastest peer of each case takes {statistics.geometric_mean(leads):.2f}× our time.\n"


def best_table(timings: Timings) -> str:
    """Ours beside the floor and the fastest peer, which is bold if it beats ours."""
    rows = []
    for case, times in timings.items():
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


def random_table(files: list[str]) -> str:
    """Our time over the floor in each random sweep, and PyTorch's over ours where it was timed."""
    rows = []
    for name in files:
        views = read(name).values()
        ratios = sorted(times[OURS] / times[FLOOR] for times in views)
        leads = [times["pytorch"] / times[OURS] for times in views if "pytorch" in times]
        summary = [statistics.geometric_mean(ratios), ratios[len(ratios) * 95 // 100], ratios[-1]]
        behind = f"{sum(lead < 1 / 1.05 for lead in leads)} of {len(leads)}"
        versus = [f"{statistics.geometric_mean(leads):.2f}", behind] if leads else ["", ""]
        rows.append([name, *(f"{ratio:.2f}" for ratio in summary), *versus])
    header = ["÷ floor", "geometric mean", "95th percentile", "worst", "PyTorch ÷ ours", "over 5% behind PyTorch"]
    return markdown(header, rows)


def fill(marker: re.Match[str]) -> str:
    kind, name, *patterns = marker[1].split()
    if kind == "random":
        return f"<!-- {marker[1]} -->\n{random_table(name.split(','))}<!-- end -->"
    timings = side_by_side(name.split(","), *patterns) if "," in name else read(name, *patterns)
    table = {"peers": peers_table, "best": best_table, "plain": plain_table, "sweep": sweep_table}[kind]
    return f"<!-- {marker[1]} -->\n{table(timings)}<!-- end -->"


def draw(panel: Axes, timings: Timings, axis: str, peers: list[str]) -> None:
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


def main() -> None:
    page = DOCS / "performance.md"
    page.write_text(re.sub(r"<!-- (.*?) -->\n(?s:.*?)<!-- end -->", fill, page.read_text()))
    plot(DOCS / "sweep.svg")


if __name__ == "__main__":
    main()
