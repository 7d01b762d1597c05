"""What gallery.html and inspect.html say of a run's answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from arcbase.analysis.pages import Choice, Json, page, program_episode, rounded, rows
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.program_replays import FITS_BUT_WRONG
from arcbase.experiment.answering.loop import Answer
from arcbase.experiment.answering.scorer import AnswerKey, different_grids

type Choices = Callable[[Attempt], tuple[Mapping[int, Sequence[Choice]], str]]  # and a remark

_HAND_MADE = {"arc_task": "operations", "arc_rules": "features"}


def gallery_page(
    title: str,
    suffix: str,
    tasks: Sequence[Task],
    key: AnswerKey,
    answers: Mapping[str, Answer],
    episodes: Sequence[list[Json]],
    solver: Any,
    played: Mapping[str, Any],
    changed: str,
) -> str:
    """`played` has each task's scores on its demonstrations, if episodes were played on them."""
    entries = []
    for task, replayed in zip(tasks, episodes, strict=True):
        own, accuracy = answers[task.name], played.get(task.name, {}).get("accuracy")
        entry = task_entry(task, key, own, None if accuracy is None else accuracy == 1)
        entries.append(entry | {"episodes": replayed})
    has = "adds a policy's episodes, likeliest actions and values, once you have run inspect."
    header = {"title": title, "about": about(tasks, key, answers, solver), "changed": changed}
    return page(header | {"other": f"inspect{suffix}.html", "otherHas": has, "tasks": entries})


def about(tasks: Sequence[Task], key: AnswerKey, answers: Mapping[str, Answer], solver: Any) -> str:
    """The scores, what they rest on, and how the attempts were made."""
    made = {x.removeprefix("hand_made_") for x in solver.describe() if x.startswith("hand_made_")}
    parts = " and ".join(sorted(filter(None, {*made, _HAND_MADE.get(solver.env.name)})))
    text = "Test pairs, with the answer hidden" + f" and hand-made {parts}" * bool(parts)
    if scores := key.overall({x.name: different_grids(x, answers[x.name].attempts) for x in tasks}):
        text += ": {test_accuracy:.1%} right with one attempt, and {test_accuracy_2:.1%} with two"
    return f"{text.format(**scores)}. {_method(solver)}"


def _method(solver: Any) -> str:
    if stages := getattr(solver, "_setups", None):
        named = zip(solver.stages, stages, strict=True)
        return " ".join(f"Stage {stage[0]}: {_method(x.solver)}" for stage, x in named)
    if not (agent := getattr(solver, "agent", None)):
        samples = getattr(solver, "samples", None)
        return f"The attempts are the best of {samples} samples." if samples else ""
    if agent.ranks_outcomes:
        width = getattr(agent, "beam_width", None)
        return f"A beam search of width {width} ranks the attempts." if width else ""
    greedy, samples = solver.settings.policy == "greedy", solver.settings.samples
    if samples == 1:
        return f"The attempt is one {'greedy' if greedy else 'sampled'} episode."
    if samples:
        kinds = "one greedy and the others sampled" if greedy else "all sampled"
        return f"The attempts are the best of up to {samples} episodes, {kinds}."
    return f"The attempts are {'a greedy and a sampled episode' if greedy else 'two samples'}."


def task_entry(task: Task, key: AnswerKey, answer: Answer | None, fits: bool | None) -> Json:
    """Without an `answer` the policy is shown the outputs, and so plays no test pair.

    `fits` is whether its episodes get every demonstration right. An attempt that knows, decides.
    """
    shown = [[*map(rows, pair)] for pair in task.demonstrations]
    tests, programs, labels, missed = list[Json](), list[Json](), list[str](), False
    if answer:
        grids = [own[:2] for own in different_grids(task, answer.attempts)]
        verdicts = key.verdicts(task.name, grids)
        for (given, output), two, verdict in zip(task.tests, grids, verdicts, strict=True):
            attempts = {"attempts": [*map(rows, two)], "verdict": verdict}
            tests.append({"input": rows(given), "output": rows(output)} | attempts)
        for name, own in _shown_attempts(task, answer).items():
            if own.program is not None:
                sure = None if own.confidence is None else rounded(own.confidence)
                facts = {"fits": None if own.fits is None else bool(own.fits), "confidence": sure}
                programs.append({"name": name, "program": [*map(str, own.program)]} | facts)
        if answer.attempts and answer.attempts[0].fits is not None:
            fits = answer.attempts[0].fits
        counts = key.wrong_cells(task.name, Attempt([two[0] for two in grids]))
        missed = any(count != 0 for count in counts)
        labels = [_result(verdicts)] + ["wrong size"] * (None in counts)
    if fits is not None:
        fit = "fits the demonstrations" if fits else "does not fit the demonstrations"
        labels.append(FITS_BUT_WRONG if fits and missed else fit)
    entry = {"name": task.name, "labels": labels, "demonstrations": shown, "tests": tests}
    return entry | {"programs": programs, "tries": answer and answer.tries}


def program_episodes(
    task: Task, answer: Answer, solver: Any, choices: Choices = lambda _: ({}, "")
) -> list[Json]:
    found = []
    for name, attempt in _shown_attempts(task, answer).items():
        if replay := solver.replay(task, attempt):
            by_step, remark = choices(attempt)
            found.append(program_episode(name, replay, by_step) | {"remark": remark})
    return found


def _result(verdicts: Sequence[str]) -> str:
    """Of a task, from its test pairs'."""
    scored = {each for each in verdicts if not each.startswith("not scored")}
    if not scored:
        return "not scored"
    if "wrong" in scored:
        return "partly right" if len(scored) > 1 else "wrong"
    return "right" if scored == {"right"} else "right on the second attempt"


def _shown_attempts(task: Task, answer: Answer) -> dict[str, Attempt]:
    """The first two. Where they agree on a test input, a later one gives its second grid."""
    places, attempts = {0, 1}, answer.attempts
    for test, (_, second, *_) in enumerate(different_grids(task, attempts)):
        alike = (k for k, own in enumerate(attempts) if np.array_equal(own.grids[test], second))
        places.add(next(alike, 0))
    return {f"program {k + 1}": own for k, own in enumerate(attempts) if k in places}
