"""Scores any callable on test pairs, under the protocol of our own runs."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from arcbase.envs import InputError
from arcbase.envs.arc.build import (
    evaluation_scenario,
    for_evaluation,
    read_scenarios,
    side_of_answers,
)
from arcbase.envs.arc.replies import read_reply
from arcbase.envs.gym.arc import adapter
from arcbase.envs.tasks.drawing import grid_text, live
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.parsing import parse_grid
from arcbase.experiment.api.transcript import Call, Transcript
from arcbase.experiment.errors import warn
from arcbase.experiment.evaluation import heldout
from arcbase.experiment.evaluation.contamination import TrainedOn
from arcbase.experiment.evaluation.summary import scores_of_attempts
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.process import set_up_process
from arcbase.experiment.schema import Config
from arcbase.experiment.storage.provenance import provenance
from arcbase.experiment.storage.run_folder import LAUNCH_KEYS, RunFolder, differences

INSTRUCTIONS = """\
This is an ARC puzzle. A grid has a row on each line, and each digit from 0 to 9 is a colour. One \
rule turns every demonstration's input into its output. Find it, and apply it to the last input. \
End your reply with the whole output grid in a code fence, written in the same way."""
MAX_UNREAD = 3  # replies in a row, which end an attempt


@dataclass(frozen=True)
class Observation:
    """What a scored agent is given. `str` of it is the same as text. Grids have no padding."""

    demonstrations: list[tuple[np.ndarray, np.ndarray]]
    input: np.ndarray
    grid: np.ndarray  # as edited so far
    attempt: int  # 1 or 2
    step: int  # from 0
    error: str | None  # why the previous action could not be read
    channels: np.ndarray  # as the environment gives them
    action_mask: np.ndarray

    @property
    def prompt(self) -> str:
        """The instructions and the task, for a language model."""
        again = "\n\nThis is a second attempt: give your next best answer." * (self.attempt == 2)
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
    agent: Callable[[Observation], Any],
    name: str,
    run_dir: str | Path,
    overrides: Sequence[str] = (),
    workers: int = 1,
) -> dict[str, Any]:
    """Writes a folder that `report` reads beside our runs, and returns its summary.

    `agent` returns an action as text, such as "fill_3 0 2", or a whole grid as its answer.
    `overrides` are those of a run: the scenario, the action mode, the step limit and `arch.seed`.
    `workers` threads call it at a time. The same `run_dir` goes on from its transcript.
    """
    set_up_process()
    values = load_config(["env.observation_wrappers.answer_grid=false", *overrides])
    values |= {"agent": {"name": name}, "network": {}, "run_dir": str(run_dir)}
    seed, folder = Config.check(values).arch.seed, RunFolder(run_dir)
    if values["env"].get("observation_wrappers", {}).get("answer_grid", True):
        raise InputError("An agent is scored on ARC, with the answer hidden.")
    if workers < 1 or values["env"]["wrappers"]:
        raise InputError("An agent is scored with at least one worker, and no env.wrappers.")
    tasks = read_scenarios(values).evaluation
    sides = side_of_answers(values, [evaluation_scenario(values)]) or 1, *(t.side for t in tasks)
    env, params = for_evaluation(values, tasks, canvas=values["env"]["canvas"] or max(sides))
    if not any(task.tests for task in tasks):
        raise InputError("These tasks have no test inputs.")
    # What the agent was trained on is unknown, so there is no `task_hash`.
    data = env.describe() | {"test_output_hash": heldout.hash_test_outputs(tasks)}
    data["evaluation_task_hash"] = data.pop("task_hash")
    with folder.locked():
        _begin(folder, {k: v for k, v in values.items() if k not in LAUNCH_KEYS}, data)
        player = _Player(agent, env, params, Transcript(folder.path / "transcript.jsonl"))
        attempts = player.attempts(workers)
        if unread := len(player.unread):
            warn(f"{unread} of the agent's replies had no grid or action, and each lost a step.")
        key, canvas = heldout.AnswerKey(tasks, TrainedOn(set(), None)), env.describe()["canvas"]
        facts = {"step": 0, "unread_actions": unread, **data, **provenance()}
        folder.write_answers(
            None, heldout.submission(attempts), key.gallery(folder.path.name, attempts)
        )
        folder.write_summary(facts | scores_of_attempts(tasks, key, attempts, seed, canvas))
        folder.mark(finished=True, data=data)
    return folder.summary()


def _begin(folder: RunFolder, config: dict[str, Any], data: dict[str, Any]) -> None:
    """A finished folder is refused, since the callable may be another by now."""
    if not folder.holds_run():
        return folder.create(config, data, 1, set())
    record = folder.record()
    same_tasks = record["data"]["evaluation_task_hash"] == data["evaluation_task_hash"]
    if record["finished"] or differences(folder.config(), config) or not same_tasks:
        which = "a run" if record["finished"] else "another agent's or other tasks' run"
        raise InputError(f"{folder.path} holds {which} already. Use another run_dir.")
    return None


class _Player:
    """Plays each test input twice. The environment holds no test output."""

    def __init__(
        self, agent: Callable[[Observation], Any], env: Any, params: Any, transcript: Transcript
    ) -> None:
        self.agent, self.env, self.params, self.transcript = agent, env, params, transcript
        self.unread: list[Call] = []
        self._own, self._stopped = threading.local(), threading.Event()

    def attempts(self, workers: int) -> dict[str, list[list[np.ndarray]]]:
        """After a failure or Ctrl-C no call is begun, and those under way are waited for."""
        tests = [(task, test) for task in self.env.tasks for test in range(len(task.tests))]
        first = len(self.env.episode_names())
        jobs = [(first + i, *test, number) for i, test in enumerate(tests) for number in (1, 2)]
        with ThreadPoolExecutor(workers) as pool:
            try:
                grids = iter([*(pool.map if workers > 1 else map)(self._guarded, jobs)])
            finally:
                self._stopped.set()
        return {t.name: [[next(grids), next(grids)] for _ in t.tests] for t in self.env.tasks}

    def _guarded(self, job: tuple[int, Task, int, int]) -> Any:
        try:
            return self._attempt(*job)
        except BaseException:
            self._stopped.set()
            raise

    def _attempt(self, index: int, task: Task, test: int, number: int) -> np.ndarray:
        if not hasattr(self._own, "gym"):
            self._own.gym = adapter(self.env, self.params, None, False)
        gym, space, error, in_a_row = self._own.gym, self.env.action_space(self.params), None, 0
        seen, _ = gym.start(0, index)
        for step in range(self.env.max_episode_steps):
            if self._stopped.is_set() or in_a_row == MAX_UNREAD:
                break
            if (call := (task.name, test + 1, number, step)) in self.transcript.replies:
                reply = self.transcript.replies[call]
            else:
                pairs: Any = [tuple(map(np.array, pair)) for pair in task.demonstrations]
                grids = pairs, task.tests[test].input.copy(), live(seen[..., 0])
                given = Observation(*grids, number, step, error, seen.copy(), gym.action_masks())
                reply = self.transcript.add(call, str(given), self.agent(given))
            try:
                is_text = isinstance(reply, str)
                reply = read_reply(space, reply) if is_text else parse_grid(reply, "The answer")
                if not isinstance(reply, str):
                    return reply
                seen, _, submitted, *_ = gym.step(reply)
            except InputError as cause:
                error, in_a_row = str(cause), in_a_row + 1
                self.unread.append(call)
                continue
            error, in_a_row = None, 0
            if submitted:
                break
        return live(seen[..., 0])
