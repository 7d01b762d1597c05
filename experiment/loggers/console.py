"""What a run shows in the terminal."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from arcbase.envs.tasks.scenarios import TUNED_ON
from arcbase.experiment.errors import warn

# Of ARC's many. The others are in summary.json.
_MAIN_METRICS = re.compile(
    r"test_accuracy(_2)?|test_oracle|(task_)?accuracy(_in_episode_\d+)?|episode_(accuracy|return|length)"
).fullmatch
_PROGRAMS_SHOWN = 5


def say(message: Any, stderr: bool = False) -> None:
    """Names and paths come from users, so nothing is read as markup, and no path is folded."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.print(message, soft_wrap=isinstance(message, str))


def number(value: Any) -> str:
    return "-" if value is None else f"{value:.3f}"


def answer_notice(facts: Mapping[str, Any]) -> str:
    if facts["answer_shown"]:
        return (
            "The answer was shown: the target grid is a channel of the observation. So test "
            "pairs are not scored; env.observation_wrappers.answer_grid=false scores them."
        )
    if not (tests := facts.get("test_pairs")):
        return "The answer was hidden."
    lines = [
        f"The answer was hidden. {tests['scored']} of {tests['total']} test pairs were scored; "
        "metrics without test_ in their name are on demonstration pairs."
    ]
    if "test_accuracy_by_output" in facts:
        lines.append(
            "test_accuracy_2 is the ARC Prize's rule: two attempts, and each task weighs alike."
        )
    if "episode_accuracy" in facts:
        lines.append("accuracy is of the first attempts, and episode_ metrics of one episode each.")
    if "test_oracle" in facts:
        lines.append("test_oracle counts any right sample. It takes the answers to pick that one.")
    if count := facts.get("hand_made_operations"):
        lines.append(f"The scores rest on {count} hand-made operations.")
    if facts.get("hand_made_features"):
        lines.append("The scores rest on hand-made features.")
    return "\n".join(lines + _remarks_on_tests(facts))


def _remarks_on_tests(facts: Mapping[str, Any]) -> list[str]:
    tests = facts.get("test_pairs") or {}
    tuned_on = [name for name in facts["per_task"] if name.endswith(TUNED_ON)]
    remarks = {
        "No known output": tests.get("without_output"),
        "Left out for being demonstrations or among the training pairs": tests.get("contaminated"),
        "Counted as wrong for being too large": tests.get("too_large"),
        "Scored, though mirrored or recoloured training pairs": facts.get("copied_test_pairs"),
        "Also test pairs of Mini-dev, on which the presets were tuned": tests and tuned_on,
    }
    return [f"{remark} {_listed(names)}" for remark, names in remarks.items() if names]


def tasks_seen_notice(facts: Mapping[str, Any], num_tasks: int) -> str:
    seen, exactly = facts.get("tasks_seen"), len(facts.get("tasks_seen_exactly", ()))
    if seen is None and not exactly:
        return "Tasks seen in training: unknown."
    if seen is None:
        return (
            f"Tasks seen in training: unknown, and at least {exactly} of the {num_tasks} "
            "evaluated. This run kept too little to find mirrored or recoloured copies."
        )
    text = f"Tasks seen in training: {len(seen)} of the {num_tasks} evaluated"
    if copies := len(seen) - exactly:
        text += f", {copies} of them as mirrored or recoloured copies"
    if 0 < len(seen) < num_tasks:
        text += f". Seen {_listed(seen)}"
    if partly := facts.get("tasks_partly_seen"):
        text += f". Seen in some of their demonstrations {_listed(partly)}"
    return text + "." * (not text.endswith("."))


def divergence_notice(step: int) -> str:
    return (
        f"The loss was huge before step {step:,}, so training has probably diverged. "
        "Lower agent.learning_rate, or check the size of the rewards."
    )


def _listed(names: Sequence[str]) -> str:
    return f"({len(names)}): {', '.join(names[:5])}{', ...' * (len(names) > 5)}"


def show_evaluation(rows: list[dict[str, Any]]) -> None:
    names = [name for name in ("accuracy", "episode_return", "episode_length") if name in rows[0]]
    means = (f"{name} {number(sum(row[name] for row in rows) / len(rows))}" for name in names)
    print(f"step {rows[0]['step']:,}: {', '.join(means)}", file=sys.stderr)


def show_summary(summary: Mapping[str, Any], more: str = "") -> None:
    """`more` says where the other programs are."""
    per_seed = summary["per_seed"]
    seeds = list(per_seed) if 1 < len(per_seed) <= 5 else []
    columns = {"mean" if len(per_seed) > 1 else "value": summary}
    columns |= {f"seed {seed}": per_seed[seed] for seed in seeds}
    columns |= summary.get("sets", {})
    if "do_nothing_overall" in summary:
        columns["doing nothing"] = summary["do_nothing_overall"]
    title = f"After {summary['step']:,} steps" if "steps_per_second" in summary else None
    table = Table(Column("metric", no_wrap=True), title=title)
    for heading in columns:
        table.add_column(heading, justify="right")
    names = [*next(iter(per_seed.values()))]
    for name in filter(_MAIN_METRICS, names) if "answer_shown" in summary else names:
        table.add_row(name, *(number(scores.get(name)) for scores in columns.values()))
    say(table)
    _show_programs(summary)
    if more and "programs" in summary:
        say(more)
    if "answer_shown" in summary:
        say(answer_notice(summary))
    if "tasks_seen" in summary:
        say(tasks_seen_notice(summary, len(summary["per_task"])))
    for name, own in summary.get("sets", {}).items():
        for line in (*_remarks_on_tests(own), tasks_seen_notice(own, len(own["per_task"]))):
            say(f"{name}: {line}")
    if summary.get("untrained"):
        warn("These are the scores of untrained, random weights.")
    if summary.get("diverged_at"):
        warn(divergence_notice(summary["diverged_at"]))


def _show_programs(summary: Mapping[str, Any]) -> None:
    """The first few, those that fit before the others."""
    programs, wrong = summary.get("programs", {}), summary.get("fits_but_wrong")
    if wrong is not None and "test_accuracy" in summary:
        say(f"Tasks whose first attempt fits the demonstrations, but is wrong: {len(wrong)}.")
    for task in sorted(programs, key=lambda task: not programs[task]["fits"])[:_PROGRAMS_SHOWN]:
        own, steps = programs[task], programs[task]["actions"] or ["change nothing"]
        remarks = ["does not fit"] * (own["fits"] is False) + ["wrong"] * (task in (wrong or ()))
        remarks += [f"confidence {own['confidence']:.2f}"] if "confidence" in own else []
        heading = task + f" ({', '.join(remarks)})" * bool(remarks)
        in_lines = summary.get("hand_made_features")  # A rule has commas of its own.
        say(
            "\n    ".join([f"{heading}:", *steps]) if in_lines else f"{heading}: {', '.join(steps)}"
        )


def show_tasks(per_task: dict[str, dict[str, Any]]) -> None:
    columns = [
        name
        for name in ("test_accuracy", "accuracy", "episode_return", "episode_length")
        if name in next(iter(per_task.values()))
    ]
    table = Table(Column("task", overflow="fold"), *(Column(c, justify="right") for c in columns))
    for task, scores in per_task.items():
        table.add_row(task, *(number(scores[name]) for name in columns))
    say(table)
