"""The table for a paper: a row for each method, and a column for each benchmark or setting."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from statistics import fmean
from typing import Any

from arcbase.analysis.comparison import UNKNOWN, Group, differences
from arcbase.analysis.formats import SIGNS, Cell, Marked, Table
from arcbase.analysis.names import key_name, metric_name, value_name
from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.settings import is_within

# The columns tell these apart.
_TASKS = ["env.scenario", "evaluation.scenario", "num_tasks", "canvas"]
_TASKS += ["task_hash", "evaluation_task_hash", "test_output_hash"]
_SIGNS = {"": "", "all": "†", "some": "‡", UNKNOWN: "?"}
_HIGHER_IS_BETTER = "accuracy", "success_rate", "similarity", "return", "approximation_ratio"


def best_of_each(groups: Sequence[Group], keys: Sequence[str], name: str) -> list[Group]:
    """Of the groups that agree in these keys, the best on a set's demonstrations."""
    if lacking := [group for group in groups if name not in group.sets]:
        hint = near_matches(name, lacking[0].sets)
        raise InputError(f"Not every run was scored on a set named {name}.{hint}")

    def score(group: Group) -> tuple[float, ...]:
        seeds = group.sets[name].overall.values()
        return tuple(
            fmean(own.get(x) or 0 for own in seeds) for x in ("accuracy", "episode_return")
        )

    alike = defaultdict(list)
    for group in groups:
        alike[(*group.values(keys), group.metric, group.answer, group.problem)].append(group)
    for group in (group for own in alike.values() if own[1:] for group in own):
        if any(own.get("accuracy") is None for own in group.sets[name].overall.values()):
            raise InputError(f"{group.label(keys)} has no score on the demonstrations of {name}.")
    return [max(own, key=score) for own in alike.values()]


def paper_table(
    groups: Sequence[Group], keys: Sequence[str], rows: str | None, columns: str | None
) -> Table:
    """The rows get whatever further keys it takes to give each cell one score."""
    found = _cells(groups, columns)

    def places(keys: Sequence[str]) -> list[tuple[tuple[Cell, ...], str]]:
        return [((*g.values(keys), g.metric, g.answer), column) for g, column, _ in found]

    shown = [rows] if rows else [key for key in keys if not is_within(key, columns or "", *_TASKS)]
    for key in (*keys, *groups[0].settings):
        if len({*places([*shown, key])}) > len({*places(shown)}):
            shown.append(key)
    names = [*map(key_name, shown)]  # Two keys may end alike.
    names = [name if names.count(name) == 1 else k for k, name in zip(shown, names, strict=True)]
    scored = [own for *_, own in found]
    all_repeat = all(own.repeats for own in scored)
    lines: dict[tuple[Cell, ...], dict[str, Cell]] = defaultdict(dict)
    for (row, column), own in zip(places(shown), scored, strict=True):
        line = lines[row]
        line |= dict(zip(names, map(value_name, shown, row), strict=True))
        line |= {"Metric": metric_name(own.metric), "Answer": own.answer}
        rank = _rank(own, [g for _, other, g in found if other == column])
        signs = _SIGNS[own.trained_on] + "§" * (own.repeats and not all_repeat)
        line.setdefault(column, Marked(own.mean(), rank, signs))

    title, fixed = f"Means with 95% intervals over {'tasks' if all_repeat else 'seeds'}", set()
    for heading, words in (("Metric", ". {}"), ("Answer", ", answer {}")):
        if len(values := {line[heading] for line in lines.values()}) == 1:
            title += words.format(*values) * all(values)
            fixed.add(heading)
    if counts := [len(own.by_seed) for own in scored if not own.repeats]:
        fewest, most = min(counts), max(counts)
        title += f", {fewest}" + f" to {most}" * (most > fewest) + " seed" + "s" * (most > 1)
    title += f", by {key_name(columns).lower()}." if columns else "."
    used = "".join(
        x.signs for line in lines.values() for x in line.values() if isinstance(x, Marked)
    )
    title += "".join(f" {sign} {meaning}." for sign, meaning in SIGNS.items() if sign in used)
    headings = [h for h in dict.fromkeys(h for x in lines.values() for h in x) if h not in fixed]
    return Table(title, headings, [[*map(line.get, headings)] for line in lines.values()])


def _cells(groups: Sequence[Group], columns: str | None) -> list[tuple[Group, str, Group]]:
    """Each group, with a column's heading and its scores there. A column has one set of tasks."""
    found = [(g, own) for g in groups for own in (g, *([] if columns else g.sets.values()))]
    found = [(group, own) for group, own in found if own.tasks]
    # With the answer shown there are no test outputs, and a score joins any column of its tasks.
    outputs = {own.problem[0]: own.problem[1] for _, own in found[::-1] if own.problem[1]}
    headings: dict[Any, str] = {}
    cells = []
    for group, own in found:
        value = value_name(columns, *group.values([columns])) or "none" if columns else ""
        tasks = own.problem[0], own.problem[1] or outputs.get(own.problem[0])
        if (content := (value, tasks if own.answer else None)) not in headings:
            name = f"{value}, {own.benchmark}" if value in headings.values() else value
            numbered = (f"{name or own.benchmark}" + f" ({n})" * (n > 1) for n in count(1))
            headings[content] = next(x for x in numbered if x not in headings.values())
        cells.append((group, headings[content], own))
    return cells


def _rank(group: Group, column: Sequence[Group]) -> str:
    """Best, or near if the interval of its difference from the best holds 0.

    A score on tasks that were trained on competes only in a column where all the scores are such.
    """
    rivals = [g for g in column if g.kind == group.kind]
    if len({g.trained_on for g in rivals}) > 1:
        rivals = [g for g in rivals if not g.trained_on and not group.trained_on]
    if len(rivals) < 2 or not any(word in group.metric for word in _HIGHER_IS_BETTER):
        return ""
    best = max(rivals, key=lambda g: g.mean().value)
    if best.mean().value - group.mean().value < 1e-9:
        return "best"
    tasks = sorted({*best.tasks} & {*group.tasks})
    if not tasks or min(len(best.by_seed), len(group.by_seed)) == 1:
        return "near"
    like_these, on_these = differences(best, group, tasks)
    gap = like_these if best.repeats and group.repeats else on_these
    return "near" if gap.low is not None and gap.low <= 0 else ""
