"""The scoreboard. Its Mini-ARC column comes from the tables that have several seeds."""

from statistics import mean

from measuring import Row, read_rows
from recipes.in_context import UNTOUCHED
from recipes.scoreboard import ENTRIES, SETS, UNTUNED, Entry, parts_of

from arcbase.analysis.formats import markdown_table
from publish.layout import runs_of
from publish.score_tables import percents


def scoreboard(rows: list[Row]) -> str:
    lines = []
    for name, entry in ENTRIES.items():
        mini, *others = _cells(entry, rows)
        half = any(UNTOUCHED not in run["overrides"] for run in mini)
        cells = [_cell(mini, 0, slice(1, None, 2) if half else slice(None))]
        cells += map(_cell, others, SETS.values())
        lines.append([name, entry.learned_from, "yes" if entry.hand_made else "no", *cells])
    facts = "Agent", "Learned from", "Hand-made features"
    return markdown_table([*facts, "Mini-untouched", *SETS], lines)


def vote_peak(rows: list[Row]) -> str:
    runs = [run for runs in _cells(ENTRIES["The vote"], rows)[1:] for run in runs]
    return f"{max((run['peak_mb'] for run in runs), default=0) / 1000:.1f}"


def vote_untuned(rows: list[Row]) -> str:
    return percents(runs) if (runs := runs_of(UNTUNED, rows)) else "Not run."


def _cells(entry: Entry, rows: list[Row]) -> list[list[Row]]:
    names = [
        entry.overrides + each for each in ("", " env.scenario.name=Mini-all", f" {UNTOUCHED}")
    ]
    mini = [r for r in read_rows("heldout") + read_rows("in_context") if r["overrides"] in names]
    parts = ([row for run in parts_of(entry, name) for row in runs_of(run, rows)] for name in SETS)
    return [mini, *parts]


def _cell(runs: list[Row], num_tasks: int, tasks: slice = slice(None)) -> str:
    """A whole set, or nothing."""
    if not runs or sum(len(run["test_accuracy"]) for run in runs) < num_tasks:
        return ""
    each = mean(run["seconds"] for run in runs) / mean(len(run["test_accuracy"]) for run in runs)
    return f"{percents(runs, tasks)} ({each:.{int(each < 10)}f} s)"
