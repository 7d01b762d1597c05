"""The layouts of the tables that recipes/task_level.py defines, and of the lookahead's speed."""

from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure
from measuring import Row
from recipes.task_level import AGENTS, BUDGETS, READS, SEARCHES, SETS, WAYS, run_of

from arcbase.analysis.formats import markdown_table
from publish.layout import runs_of, slowest_minutes
from publish.score_tables import percents


def task_level(rows: list[Row]) -> str:
    def cell(runs: list[Row]) -> str:
        if not runs:
            return ""
        return f"{percents(runs)} ({runs[0]['seconds'] / len(runs[0]['test_accuracy']):.2f} s)"

    lines = [
        [name, *(cell(runs_of(run_of(overrides, each), rows)) for each in SETS)]
        for name, (overrides, _) in WAYS.items()
    ]
    return markdown_table(["With hand-made operations", *SETS], lines)


def _by_seed(runs: list[Row]) -> list[float]:
    return [100 * fmean(x for x in run["test_accuracy"] if x is not None) for run in runs]


def _seeds(runs: list[Row]) -> str:
    return ", ".join(f"{score:.1f}" for score in _by_seed(runs))


def task_agents(rows: list[Row]) -> str:
    lines = []
    for name, overrides in AGENTS.items():
        if runs := runs_of(overrides, rows):
            kinds = "AGI1-eval 1", "Mini-untouched 32", "AGI1-eval 32"
            further = ([r["further"][kind] for r in runs if kind in r["further"]] for kind in kinds)
            cost = f"{runs[0]['step']:,}", slowest_minutes(runs)
            lines.append([name, *cost, _seeds(runs), *map(_seeds, further)])
    scores = "Mini-untouched", "AGI1-eval", "Mini-untouched, 32", "AGI1-eval, 32"
    return markdown_table(["With hand-made operations", "Steps", "Minutes", *scores], lines)


def task_reads(rows: list[Row]) -> str:
    lines = [[name, _seeds(runs_of(overrides, rows))] for name, overrides in READS.items()]
    return markdown_table(["`network.reads`", "Mini-untouched"], lines)


def task_budgets(rows: list[Row]) -> str:
    lines = [
        [name, *(_seeds(runs_of(x, rows)) for x in own)] for name, (own, _) in SEARCHES.items()
    ]
    return markdown_table(["Actions tried a task, at most", *(f"{n:,}" for n in BUDGETS)], lines)


def plot_budgets(rows: list[Row], path: Path) -> None:
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, (own, _) in SEARCHES.items():
        scores = [_by_seed(runs_of(overrides, rows)) for overrides in own]
        (line,) = axes.plot(BUDGETS, [*map(fmean, scores)], label=name)
        axes.plot(BUDGETS, scores, ".", color=line.get_color())
    axes.set(xscale="log", xlabel="Environment steps a task, looked-ahead actions included")
    axes.set(ylabel="Test pairs right (%)", ylim=(0, None))
    axes.set_title("Mini-untouched, answer hidden, hand-made operations", fontsize=10)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)


def lookahead(rows: list[Row]) -> str:
    lines = [[f"{r['canvas']} × {r['canvas']}", f"{r['actions_per_second']:,.0f}"] for r in rows]
    return markdown_table(["Canvas", "Actions tried a CPU-second"], lines)
