"""Scores any callable on test pairs, under the protocol of our own runs."""

import inspect
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcbase.agents.solver import Solver
from arcbase.envs import InputError
from arcbase.envs.arc.replies import read_reply
from arcbase.envs.arc.text import parse_action
from arcbase.envs.registry import read_scenarios
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.drawing import grid_text, live
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.parsing import parse_grid
from arcbase.experiment.answering.contamination import TrainedOn
from arcbase.experiment.answering.files import write_answers
from arcbase.experiment.answering.loop import Answer, answer
from arcbase.experiment.answering.policy import from_samples, joined
from arcbase.experiment.answering.scorer import AnswerKey
from arcbase.experiment.answering.summary import hashes_of, summary_of
from arcbase.experiment.api.proposals import Proposer
from arcbase.experiment.errors import warn
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import Builder, Saved
from arcbase.experiment.launch.process import set_up_process
from arcbase.experiment.storage.answers import Log, transcript
from arcbase.experiment.storage.provenance import provenance
from arcbase.experiment.storage.run_folder import LAUNCH_KEYS, RunFolder, differences

INSTRUCTIONS = """\
This is an ARC puzzle. A grid has a row on each line, and each digit from 0 to 9 is a colour. One \
rule turns every demonstration's input into its output. Find it, and apply it to the last input. \
End your reply with the whole output grid in a code fence, written in the same way."""
MAX_UNREAD = 3  # replies in a row, which end an attempt
_ASYNC = "The agent is async. Give a plain function, and `workers` for several calls at a time."


@dataclass(frozen=True)
class Observation:
    """What a scored agent is given. `str` of it is the same as text. Grids have no padding."""

    demonstrations: list[tuple[np.ndarray, np.ndarray]]
    input: np.ndarray
    grid: np.ndarray  # as edited so far
    attempt: int  # 1 or 2, or up to `evaluation.samples`
    step: int  # from 0
    error: str | None  # why the previous action could not be read
    channels: np.ndarray  # as the environment gives them
    action_mask: np.ndarray
    sampling: bool = False  # If so, every attempt is asked for alike, and they vote.

    @property
    def prompt(self) -> str:
        """The instructions and the task, for a language model."""
        second = self.attempt == 2 and not self.sampling
        again = "\n\nThis is a second attempt: give your next best answer." * second
        return f"{INSTRUCTIONS}{again}\n\n{self._text(with_grid=False)}"

    def __str__(self) -> str:
        return self._text(with_grid=True)

    def _text(self, with_grid: bool) -> str:
        named = [
            (f"demonstration {number} {side}", grid)
            for number, pair in enumerate(self.demonstrations, 1)
            for side, grid in zip(("input", "output"), pair, strict=True)
        ]
        named += [("input", self.input), *[("grid", self.grid)] * with_grid]
        parts = [f"{name}:\n{grid_text(grid)}" for name, grid in named]
        return "\n\n".join(parts + [f"error: {self.error}"] * bool(self.error))


def score_agent(
    agent: Callable[[Any], Any],
    name: str,
    run_dir: str | Path,
    overrides: Sequence[str] = (),
    workers: int = 1,
    tries: int = 3,
) -> dict[str, Any]:
    """Writes a folder that `report` reads beside our runs, and returns its summary.

    `agent` gets an `Observation`. It returns an action as text, such as "fill_3 0 2", or a whole
    grid as its answer. With `env=arc_rules` or `env=arc_task` it gets a `Request` and returns a
    program, up to `tries` times for each attempt.
    `overrides` are those of a run: the scenario, the action mode, the step limit and `arch.seed`.
    `workers` threads call it at a time. The same `run_dir` goes on from its transcript.
    """
    set_up_process()
    if any(map(inspect.iscoroutinefunction, (agent, type(agent).__call__))):
        raise InputError(_ASYNC)
    if (values := load_config(overrides))["env"].get("name") == "arc":
        values = load_config(["env.observation_wrappers.answer_grid=false", *overrides])
    builder = Builder.of(values := values | {"run_dir": str(run_dir)}, Saved())
    config, env, folder = builder.config, builder.env, RunFolder(run_dir)
    if not env.answer_side:
        raise InputError("An agent is scored on ARC, with the answer hidden.")
    if tries < 1:
        raise InputError("tries must be at least 1.")
    if workers < 1 or builder.wrappers or config.arch.num_seeds > 1:
        raise InputError("An agent is scored with one seed, a worker or more, and no env.wrappers.")
    tasks, sets = read_scenarios(env, config.evaluation.scenario, False)[1], builder.read_sets()
    if not any(task.tests for task in tasks):
        raise InputError("These tasks have no test inputs.")
    every, facts = [task for own in (tasks, *sets.values()) for task in own], {}
    canvas: Any = env.answer_side if env.whole_tasks else env.canvas_for(every, builder.scenarios())
    if env.whole_tasks:
        described = env.for_answering(tasks[0], canvas, True, 0)[0].describe()
        facts = {key: x for key, x in described.items() if key.startswith("hand_made_")}
    # What the agent was trained on is unknown, so there is no `task_hash`.
    data = {"answer_shown": False, "num_tasks": len(tasks), "canvas": canvas}
    data |= facts | hashes_of(tasks, sets)
    seed, unknown, unread = config.arch.seed, TrainedOn(set(), None), list[tuple]()

    def scores(own: Sequence[Task], prefix: str = "") -> dict[str, Any]:
        given: Any = {"ask": _Calls(agent, calls, prefix, env.whole_tasks), "unread": unread}
        given |= {"env": env, "network": builder.network, "num_updates": 0}
        given["samples"] = config.evaluation.samples
        solver = (
            Proposer(**given, tries=tries) if env.whole_tasks else _Outside(**given, canvas=canvas)
        )
        answers = {seed: answer(solver, own, seed, workers)}
        if not prefix:
            write_answers(
                folder, folder.path.name, own, AnswerKey(own, unknown), answers, solver, {}
            )
        return summary_of(own, unknown, {}, answers, canvas)

    with folder.locked():
        stored = {key: x for key, x in values.items() if key not in LAUNCH_KEYS}
        _begin(folder, stored | {"agent": {"name": name}, "network": {}}, data)
        calls = transcript(folder.path)
        summary = {"step": 0, **data, **provenance(), **scores(tasks)}
        for key, own in sets.items():
            hashes = {x: data[f"{key}/{x}"] for x in ("task_hash", "test_output_hash")}
            summary.setdefault("sets", {})[key] = scores(own, f"{key}/") | hashes
        if unread:
            lacked = "program that runs" if env.whole_tasks else "grid or action"
            warn(f"{len(unread)} of the agent's replies had no {lacked}, and each lost a step.")
        folder.write_summary(summary | {"unread_actions": len(unread)})
        folder.mark(finished=True, data=data)
    return folder.summary()


def _begin(folder: RunFolder, config: dict[str, Any], data: dict[str, Any]) -> None:
    """A finished folder is refused, since the callable may be another by now."""
    if not folder.holds_run():
        return folder.create(config, data, set(), None, planned_updates=1)
    record = folder.record()
    same = all(x == data.get(key) for key, x in record["data"].items() if key.endswith("task_hash"))
    if record["finished"] or differences(folder.config(), config) or not same:
        which = "a run" if record["finished"] else "another agent's or other tasks' run"
        raise InputError(f"{folder.path} holds {which} already. Use another run_dir.")
    return None


@dataclass(frozen=True)
class _Calls:
    """Asks the callable for what the transcript lacks."""

    agent: Callable[[Any], Any]
    transcript: Log
    prefix: str  # of the tasks' names in the transcript
    takes_words: bool  # If so, a reply is text or a list of steps; if not, text or a grid.
    stopped: threading.Event = field(default_factory=threading.Event)

    def __call__(self, call: tuple, given: Any) -> Any:
        if self.stopped.is_set():
            raise CancelledError
        if (key := (self.prefix + call[0], *call[1:])) not in self.transcript.rows:
            self.transcript.add(key, {"observation": str(given), "reply": self._reply(given)})
        return self.transcript.rows[key]["reply"]

    def _reply(self, given: Any) -> Any:
        """One of another type is a fault of the callable, which asking again would not mend."""
        reply = self.agent(given)
        if inspect.isawaitable(reply):
            getattr(reply, "close", lambda: None)()
            raise InputError(_ASYNC)
        parts = jax.tree.leaves(reply) if isinstance(reply, list | tuple) else [reply]
        kind = str if self.takes_words else int | float | np.generic | np.ndarray | jax.Array
        is_listed = np.iterable(reply) and all(isinstance(x, kind) for x in parts)
        if not (isinstance(reply, str) or is_listed):
            grid = "a grid as an array or as lists of numbers"
            raise InputError(
                f"The agent returned {type(reply).__name__}: {reply!r:.80}. It must return text, "
                f"or {'a list of steps' if self.takes_words else grid}."
            )
        return reply


@dataclass(frozen=True, kw_only=True)
class _Outside(Solver):
    """Plays each test input with the callable. The environment holds no test output."""

    ask: _Calls
    samples: int | None
    canvas: int
    unread: list[tuple]

    def stop(self) -> None:
        """After a failure or Ctrl-C no call is begun, and those under way are waited for."""
        self.ask.stopped.set()

    def __call__(self, task: Task, seed: int) -> Any:
        built, numbers = self.env.for_answering(task, self.canvas, False, 0), self.samples or 2
        each = [
            [Attempt([self._attempt(*built, task, test, n + 1)]) for n in range(numbers)]
            for test in range(len(task.tests))
        ]
        return from_samples(each, self.samples) if self.samples else Answer(joined(each))

    def _attempt(self, env: Any, params: Any, task: Task, test: int, number: int) -> np.ndarray:
        space, error, in_a_row = env.action_space(params), None, 0
        state, now = _reset(env, params, env.test_episodes()[test])
        for step in range(env.max_episode_steps):
            if in_a_row == MAX_UNREAD or now.last():
                break
            pairs: Any = [tuple(map(np.array, pair)) for pair in task.demonstrations]
            seen, mask = np.array(now.observation), np.array(now.action_mask)
            grids = pairs, task.tests[test].input.copy(), live(seen[..., 0])
            given = Observation(*grids, number, step, error, seen, mask, bool(self.samples))
            reply = self.ask(call := (task.name, test + 1, number, step), given)
            try:
                is_text = isinstance(reply, str)
                reply = read_reply(space, reply) if is_text else parse_grid(reply, "The answer")
                if not isinstance(reply, str):
                    return reply
                state, now = _step(env, params, state, parse_action(space, reply))
                error, in_a_row = None, 0
            except InputError as cause:
                error, in_a_row = str(cause), in_a_row + 1
                self.unread.append(call)
        return live(np.asarray(now.observation[..., 0]))


@jax.jit(static_argnums=0)
def _reset(env: Any, params: Any, index: int) -> Any:
    return env.reset(jax.random.key(0), params, index)


@jax.jit(static_argnums=0)
def _step(env: Any, params: Any, state: Any, action: Any) -> Any:
    return env.step(state, action, params)
