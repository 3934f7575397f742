"""Rewrites the tables of docs/performance.md from the timings in results/. Given TSV files, it prints them instead.

A table stands between `<!-- KIND FILES [CASES [IMPLEMENTATIONS]] -->` and `<!-- end -->`. FILES have commas between
them, and a `+` joins two into one. The patterns pick from their timings. `TABLES` has the kinds.
"""

import csv
import math
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean

BENCH = Path(__file__).parent
PAGE = BENCH.parent / "docs" / "performance.md"
OURS, FLOOR = "argreduce", "floor"

# The kinds of the cases in cases.tsv, by their operations.
OPERATIONS = {
    "Argmax": "argmax",
    "Top-k": r"(topk|unsorted)\d+",
    "Statistics": "mean_var|var|std|norm.*|logsumexp|count_nonzero",
    "Sums": "sum|mean",
    "Max and elementwise": "max|add|floor_divide",
}
# The other kinds, by their names.
NAMES = {
    "Sampling": "^sample-",
    "Named views, masks and segments": "^view/",
    "Random top-ks": "^random-topk/",
    "Argmax by length of the axis": "^(last|first|middle)/",
}
# A peer counts as ahead from this ratio on.
AHEAD = 1.05

# Microseconds, by case and implementation.
Timings = dict[str, dict[str, float]]


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t"))


def kinds() -> dict[str, str]:
    """A pattern for the names of each kind of case."""
    cases = rows_of(BENCH / "cases.tsv")
    chosen = {kind: [row["case"] for row in cases if re.fullmatch(op, row["op"])] for kind, op in OPERATIONS.items()}
    return {kind: f"^({'|'.join(names)})$" for kind, names in chosen.items()} | NAMES


def is_peer(implementation: str) -> bool:
    return not implementation.startswith((OURS, FLOOR))


def read(joined: str, cases: str = "", implementations: str = "") -> Timings:
    timings: Timings = {}
    for name in joined.split("+"):
        for row in rows_of(Path(name) if name.endswith(".tsv") else BENCH / "results" / f"{name}.tsv"):
            if re.search(cases, row["case"]) and re.search(implementations, row["implementation"]):
                timings.setdefault(row["case"], {})[row["implementation"]] = float(row["microseconds"])
    # The CPU's floor spins on every core, so any other work can hold it up. So it is lowered to the least real time.
    for times in timings.values():
        if Path(joined).name.startswith("cpu") and FLOOR in times:
            times[FLOOR] = min(time for who, time in times.items() if who in (OURS, FLOOR) or is_peer(who))
    return timings


def title(joined: str) -> str:
    return joined.partition("+")[0]


def implementations_of(timings: Timings) -> list[str]:
    return list(dict.fromkeys(name for times in timings.values() for name in times))


def ratios(timings: Timings, above: str, below: str) -> list[float]:
    """One implementation's time over another's, on each case that both ran."""
    return [times[above] / times[below] for times in timings.values() if above in times and below in times]


def leads(timings: Timings) -> dict[str, tuple[float, str]]:
    """For each case that a peer ran: the fastest one's time over ours, and its name."""
    rivalled = {case: times for case, times in timings.items() if any(map(is_peer, times))}
    return {
        case: min((times[who] / times[OURS], who) for who in filter(is_peer, times)) for case, times in rivalled.items()
    }


def figure(value: float) -> str:
    """With at least three digits."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def summary(values: list[float], *measures: Callable[[list[float]], float]) -> list[str]:
    return [figure(measure(values)) if values else "" for measure in measures]


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---", *["--:"] * (len(header) - 1)], *rows])


def plain_table(files: list[str], cases: str = "", implementations: str = "") -> str:
    """Every time of the first file, and beside them ours of the others."""
    timings = read(files[0], cases, implementations)
    for name in files[1:]:
        for case, times in read(name, cases).items():
            timings.setdefault(case, {})[name] = times[OURS]
    columns = implementations_of(timings)
    rows = ([case, *(figure(times[who]) if who in times else "" for who in columns)] for case, times in timings.items())
    return markdown(["µs", *columns], rows)


def backend_table(files: list[str]) -> str:
    """For each kind of case: our time over the floor, and the fastest peer's over ours."""
    rows = []
    for kind, cases in kinds().items():
        if timings := read(files[0], cases):
            over_floor, ahead = ratios(timings, OURS, FLOOR), [lead for lead, _ in leads(timings).values()]
            versus = summary(ahead, geometric_mean, min)
            rows.append([kind, str(len(timings)), *summary(over_floor, geometric_mean, max), str(len(ahead)), *versus])
    return markdown(["", "cases", "÷ floor", "worst", "with a peer", "fastest peer ÷ ours", "least"], rows)


def losses_table(files: list[str]) -> str:
    """The named cases on which a peer is ahead."""
    lines = []
    for name in files:
        named = leads(read(name, "^(view/)?[^/]*$"))
        losses = sorted((lead, case, who) for case, (lead, who) in named.items() if lead * AHEAD < 1)
        listed = ", ".join(f"`{case}` {1 / lead:.2f} ({who})" for lead, case, who in losses)
        lines.append(f"- **{name}**, {len(losses)} of {len(named)}: {listed}\n")
    return "".join(lines)


def random_table(files: list[str]) -> str:
    """Our time over the floor in each random sweep."""

    def percentile(values: list[float]) -> float:
        return sorted(values)[len(values) * 95 // 100]

    rows = ([name, *summary(ratios(read(name), OURS, FLOOR), geometric_mean, percentile, max)] for name in files)
    return markdown(["ours ÷ floor", "geometric mean", "95th percentile", "worst"], rows)


def leads_table(files: list[str], cases: str = "", ours: str = OURS) -> str:
    """Each peer's time over that of `ours`, on the cases that both ran."""
    rows = []
    for name in files:
        timings = read(name, cases)
        for peer in filter(is_peer, implementations_of(timings)):
            if found := ratios(timings, peer, ours):
                ahead = sum(lead * AHEAD < 1 for lead in found)
                rows.append([f"{name}, {peer}", str(len(found)), *summary(found, geometric_mean, min), str(ahead)])
    return markdown(["its time ÷ ours", "cases", "geometric mean", "least", "over 5% ahead on"], rows)


def forms_table(files: list[str], cases: str, *forms: str) -> str:
    """The ratios between forms of our call, each written `ABOVE/BELOW`."""
    rows = []
    for name in files:
        for form in forms:
            if found := ratios(read(name, cases), *form.split("/")):
                label = f"{title(name)}, {form.replace('/', ' ÷ ')}"
                rows.append([label, str(len(found)), *summary(found, geometric_mean, max)])
    return markdown(["", "cases", "geometric mean", "worst"], rows)


def awkward_table(files: list[str]) -> str:
    """Our time on data that is made to defeat a sum or a top-k, over that on random data."""
    rows = []
    for name in files:
        timings, row = read(name), [name]
        for patterns in ("exponents|cancelling", "ascending|constant|ties|narrow"):
            found = []
            for case, times in read(name, f"/({patterns})$").items():
                stem = case.rpartition("/")[0]
                found.append(times[OURS] / (timings.get(f"{stem}/random") or timings[stem])[OURS])
            row += summary(found, geometric_mean, max)
        rows.append(row)
    return markdown(["÷ random data", "exact sum", "worst", "top-k", "worst"], rows)


def exact_table(files: list[str]) -> str:
    """The default sum's time over the plain one's, from 64 MiB up."""
    tables = {row["case"]: row for row in rows_of(BENCH / "cases.tsv")}
    tables |= {f"view/{row['case']}": row for row in rows_of(BENCH / "views.tsv")}
    rows = []
    for name in files:
        narrow: list[float] = []
        wide: list[float] = []
        for case, times in read(name).items():
            if f"{OURS}-fast" not in times or not (case in tables or case.startswith("random/")):
                continue
            dtype = tables[case]["dtype"] if case in tables else case.split()[2]
            if case in tables:
                shape = tables[case]["cpu_shape" if name.startswith("cpu") else "shape"]
                if math.prod(map(int, shape.split(","))) * int(dtype[-2:]) // 8 < 64 << 20:
                    continue
            (wide if dtype == "f64" else narrow).append(times[OURS] / times[f"{OURS}-fast"])
        rows.append([title(name), *summary(narrow, geometric_mean, max), *summary(wide, geometric_mean, max)])
    return markdown(["exact ÷ plain", "f32 and narrower", "worst", "f64", "worst"], rows)


TABLES: dict[str, Callable[..., str]] = {
    "plain": plain_table,
    "backend": backend_table,
    "losses": losses_table,
    "random": random_table,
    "leads": leads_table,
    "forms": forms_table,
    "awkward": awkward_table,
    "exact": exact_table,
}


def fill(marker: re.Match[str]) -> str:
    kind, files, *patterns = marker[1].split()
    return f"<!-- {marker[1]} -->\n{TABLES[kind](files.split(','), *patterns)}<!-- end -->"


def main() -> None:
    files = sys.argv[1:]
    if missing := [name for name in files if not (name.endswith(".tsv") and Path(name).is_file())]:
        sys.exit(f"{missing[0]} is not a .tsv file")
    for name in files:
        print(plain_table([name]))
    if not files:
        PAGE.write_text(re.sub(r"<!-- (.*?) -->\n(?s:.*?)<!-- end -->", fill, PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
