"""The tables of speed and memory, and the throughput plot."""

from statistics import median

from layout import grouped, listed, table
from matplotlib.figure import Figure
from measuring import Row
from recipes.runs import Script

from arcbase.analysis.formats import markdown_table
from speed.beside_release import CASES, Case

SIDES = "arcbase", "arcbase with auto-reset", "JaxARC", "ARCLE"
TABLES = {
    name: Script(about, minutes, f"speed.{name}", environment)
    for name, about, minutes, environment in [
        ("env_speed", "Throughput beside JaxARC and ARCLE", 11, "peers"),
        ("training_peer", "PPO on our environment and JaxARC's", 2, "peers"),
        ("gym_speed", "Gymnasium beside ARCLE", 1, "peers"),
        ("beside_release", "Whole commands beside the last release's", 45, ""),
        ("scaling", "Answering with more cores and more tasks", 14, ""),
        ("rules_training", "Training on arc_rules", 2, ""),
        ("gpu", "Compiled for an H100", 30, "gpu-compiler"),
    ]
}


def env_best(rows: list[Row]) -> str:
    """Point actions on the bare grid; each side at its best number of environments and devices."""
    lines = []
    for (canvas,), case in grouped(_plain(rows), "canvas"):
        best = {side: max(own, key=_rate) for (side,), own in grouped(case, "side")}
        for side in SIDES:
            row, ratio = best[side], _rate(best[side]) / _rate(best["JaxARC"])
            rates = row["steps_per_second"]
            sizes = f"{row['num_envs']:,}", row["num_devices"]
            figures = f"{_rate(row):,}", f"{min(rates):,} to {max(rates):,}", _times(ratio)
            lines.append([f"{canvas} × {canvas}", side, *sizes, *figures])
    return markdown_table(
        ["Canvas", "Side", "Environments", "Devices", "Steps/s", "Range", "Ratio"], lines
    )


def env_paper(rows: list[Row]) -> str:
    """Point actions at 5 × 5 by batch size, with the figures that arXiv 2601.17564 gives."""
    published = {64: 190_381, 1024: 257_889, 65536: 788_855}
    lines = []
    for (size,), case in grouped([r for r in _plain(rows) if r["canvas"] == 5], "num_envs"):
        best = {side: max(map(_rate, own)) for (side,), own in grouped(case, "side")}
        rates = (f"{best[side]:,}" for side in ("ARCLE", "JaxARC", "arcbase"))
        ratios = (_times(best["arcbase"] / best[side]) for side in ("ARCLE", "JaxARC"))
        theirs = f"{published[size]:,}" if size in published else ""
        lines.append([f"{size:,}", *rates, *ratios, theirs])
    sides = "ARCLE", "JaxARC", "arcbase", "arcbase over ARCLE", "arcbase over JaxARC"
    return markdown_table(
        ["Batch size", *sides, "JaxARC in its paper: other hardware (M2 Pro)"], lines
    )


def env_lead(rows: list[Row]) -> str:
    """At 30 × 30 with every channel and no resets, each side at its best."""
    case = [r for r in rows if (r["canvas"], r["mode"], r["observation"]) == (30, "point", "full")]
    best = {name: max(map(_rate, own)) for (name,), own in grouped(case, "side")}
    return _times(best["arcbase"] / best["JaxARC"])


def training_lead(rows: list[Row]) -> str:
    rates = max(rows, key=lambda row: row["canvas"])["steps_per_second"]
    return _times(rates["arcbase"] / rates["JaxARC"])


def env_cases(rows: list[Row]) -> str:
    cases = grouped([r for r in rows if r["num_envs"] == 1024], "mode", "observation")
    lines = [
        [*names, *(_lead(own, "arcbase") for _, own in grouped(case, "canvas"))]
        for names, case in cases
    ]
    return markdown_table(["Mode", "Observation", "5 × 5", "30 × 30"], lines)


def _lead(case: list[Row], side: str) -> str:
    best = {name: max(map(_rate, own)) for (name,), own in grouped(case, "side")}
    return f"{best[side]:,} ({_times(best[side] / best['JaxARC'])})"


def training_peer(rows: list[Row]) -> str:
    lines = []
    for row in rows:
        ours, theirs = row["steps_per_second"].values()
        canvas = f"{row['canvas']} × {row['canvas']}"
        lines.append([canvas, f"{ours:,.0f}", f"{theirs:,.0f}", _times(ours / theirs)])
    return markdown_table(["Canvas", "Steps/s on arcbase", "On JaxARC", "Ratio"], lines)


def env_costs(rows: list[Row]) -> str:
    lines = []
    for (canvas, side), own in grouped(rows, "canvas", "side"):
        times = [row["compile_seconds"] for row in own if row["compile_seconds"]]
        compiling = f"{median(times):.1f} ({min(times):.1f} to {max(times):.1f})" if times else ""
        peak = max(row["peak_mb"] for row in _plain(own))
        lines.append([f"{canvas} × {canvas}", side, compiling, f"{peak:,.0f}"])
    return markdown_table(["Canvas", "Side", "Seconds to compile", "Peak MB"], lines)


def plot_throughput(rows: list[Row]) -> Figure:
    figure = Figure((9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, ((canvas,), case) in zip(panels, grouped(_plain(rows), "canvas"), strict=True):
        for side in SIDES:
            own = grouped([row for row in case if row["side"] == side], "num_envs")
            points = [(size, max(map(_rate, runs))) for (size,), runs in own]
            axes.loglog(*zip(*points, strict=True), "o-", markersize=4, label=side)
        axes.set(title=f"{canvas} × {canvas}, point actions", xlabel="environments")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("steps per second")
    panels[1].legend()
    return figure


def _plain(rows: list[Row]) -> list[Row]:
    return [row for row in rows if (row["mode"], row["observation"]) == ("point", "grid")]


def _rate(row: Row) -> float:
    return median(row["steps_per_second"])


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def gym_speed(rows: list[Row]) -> str:
    lines = [
        [
            f"{canvas} × {canvas}",
            row["side"],
            f"{_rate(row):,}",
            f"{_rate(row) / _rate(own[0]):.1f}×",
        ]
        for (canvas,), own in grouped(rows, "canvas")
        for row in own
    ]
    return markdown_table(["Canvas", "Side", "Steps/s", "Over ARCLE"], lines)


def gpu(rows: list[Row]) -> str:
    lines = [
        [
            f"`{row['overrides']}`" if row["overrides"] else "None",
            *(f"{row['num_envs']:,}", f"{row['gb']:.2f}"),
            f"{1024 * row['launches'] / row['steps_per_update']:,.0f}",
        ]
        for row in rows
    ]
    headings = "Overrides", "Environments", "GB needed", "Launches for 1,024 steps"
    return markdown_table(headings, lines)


def beside_release(rows: list[Row]) -> str:
    runs = dict(grouped(rows, "overrides", "is_release", "start"))

    def line(case: Case, start: str) -> Row:
        before, now = (
            [row[case.measure] for row in runs[overrides, is_release, start]]
            for overrides, is_release in ((case.theirs, True), (case.ours, False))
        )
        times = {"The release, seconds": listed(before, ".1f"), "Now": listed(now, ".1f")}
        return times | {"Ratio of the medians": f"{median(now) / median(before):.2f}"}

    return table(
        {"Command": name, "Cache": start} | line(case, start)
        for name, case in CASES.items()
        for start in case.starts
    )


def by_cores(rows: list[Row]) -> str:
    def line(times: list[list[float]]) -> Row:
        one, two = zip(*times, strict=True)
        cells = {"One core": listed(one, ".1f"), "Two": listed(two, ".1f")}
        return cells | {"Median ratio": f"{median(b / a for a, b in times):.2f}"}

    return table(
        {"Seconds for 25 tasks": name} | line([row["seconds_by_cores"] for row in own])
        for (name,), own in grouped([row for row in rows if "solver" in row], "solver")
    )


def by_tasks(rows: list[Row]) -> str:
    return table(
        {"Tasks": count, "Seconds": listed((x["seconds"] for x in runs), ".0f")}
        | {"Peak MB": listed((x["peak_mb"] for x in runs), ".0f")}
        for (count,), runs in grouped([row for row in rows if "tasks" in row], "tasks")
    )


def rules_training(rows: list[Row]) -> str:
    return table(
        {"Steps/s": f"{x['steps_per_second']:,.0f}"}
        | {"Candidates/s": f"{x['candidates_per_second']:,.0f}"}
        | {"Rollout": f"{x['rollout_share']:.0%}", "Learning": f"{1 - x['rollout_share']:.0%}"}
        for x in rows
    )
