"""The table for a paper: a row for each method, and a column for each benchmark or setting."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from arcbase.analysis import intervals
from arcbase.analysis.comparison import Group
from arcbase.analysis.formats import Cell, Marked, Table
from arcbase.analysis.names import key_name, metric_name, value_name
from arcbase.envs.errors import InputError, near_matches

_SCENARIOS = "evaluation.scenario", "evaluation.scenario.name", "env.scenario.name"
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
    return [max(own, key=score) for own in alike.values()]


def paper_table(
    groups: Sequence[Group], keys: Sequence[str], rows: str | None, columns: str | None
) -> Table:
    """The rows get whatever further keys it takes to give each cell one score."""
    found = [(group, *cell) for group in groups for cell in _cells(group, columns)]

    def places(keys: Sequence[str]) -> list[tuple[tuple[Cell, ...], str]]:
        return [((*g.values(keys), g.metric, g.answer), column) for g, column, _ in found]

    shown = [rows] if rows else [key for key in keys if key not in (columns, *_SCENARIOS)]
    for key in (*keys, *groups[0].settings):
        if len({*places([*shown, key])}) > len({*places(shown)}):
            shown.append(key)
    names = [*map(key_name, shown)]  # Two keys may end alike.
    names = [name if names.count(name) == 1 else k for k, name in zip(shown, names, strict=True)]
    lines: dict[tuple[Cell, ...], dict[str, Cell]] = defaultdict(dict)
    for (row, column), (_, _, own) in zip(places(shown), found, strict=True):
        line = lines[row]
        line |= dict(zip(names, map(value_name, shown, row), strict=True))
        line |= {"Metric": metric_name(own.metric), "Answer": own.answer}
        line.setdefault(column, _marked(own, [g for _, other, g in found if other == column]))

    title, fixed = "Means with 95% intervals over seeds", set()
    for heading, words in (("Metric", ". {}"), ("Answer", ", answer {}")):
        if len(values := {line[heading] for line in lines.values()}) == 1:
            title += words.format(*values) * all(values)
            fixed.add(heading)
    fewest, most = (f(len(own.by_seed) for *_, own in found) for f in (min, max))
    title += f", {fewest}" + f" to {most}" * (most > fewest) + " seed" + "s" * (most > 1)
    title += f", by {key_name(columns).lower()}" if columns else ""
    headings = [h for h in dict.fromkeys(h for x in lines.values() for h in x) if h not in fixed]
    return Table(f"{title}.", headings, [[*map(line.get, headings)] for line in lines.values()])


def _cells(group: Group, columns: str | None) -> Iterator[tuple[str, Group]]:
    if columns:
        yield value_name(columns, *group.values([columns])) or "none", group
        return
    scenario = next(filter(None, map(group.settings.get, _SCENARIOS)), "Mean")
    every = {"Mean" if scenario == "Custom" else str(scenario): group} | group.sets
    yield from ((name, own) for name, own in every.items() if own.tasks)


def _marked(group: Group, column: Sequence[Group]) -> Cell:
    """A score can't be told from the best if the interval of their difference holds 0."""
    scores = group.metric_scores(group.tasks)
    estimate = intervals.mean(scores, group.is_share)
    rivals = [g.metric_scores(g.tasks) for g in column if g.kind == group.kind]
    if len(rivals) < 2 or not any(word in group.metric for word in _HIGHER_IS_BETTER):
        return estimate
    best = max(rivals, key=lambda each: each.mean())
    gap = intervals.difference(best, scores)
    if abs(gap.value) < 1e-9:
        return Marked(estimate, "best")
    unknown = min(len(best), len(scores)) == 1
    return (
        Marked(estimate, "near") if unknown or (gap.low is not None and gap.low <= 0) else estimate
    )
