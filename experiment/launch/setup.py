"""Everything that a run needs, and how its policy or solver is scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from arcbase.agents.interface import Agent, Params
from arcbase.agents.solver import Solver
from arcbase.agents.sources import Nothing
from arcbase.envs import InputError
from arcbase.envs.families import EnvSettings
from arcbase.envs.settings import is_within, key_of
from arcbase.envs.tasks.files import Task, task_hash
from arcbase.experiment.answering.contamination import TrainedOn, tasks_seen
from arcbase.experiment.answering.loop import answer
from arcbase.experiment.answering.scorer import AnswerKey, hash_test_outputs
from arcbase.experiment.answering.summary import Answers, summary_of
from arcbase.experiment.errors import warn
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.evaluation.scores import Table, evaluate
from arcbase.experiment.loggers.console import tasks_seen_notice
from arcbase.experiment.schema import Budget, Config
from arcbase.experiment.storage.answers import Log
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.update import Parts


class TaskSet(NamedTuple):
    tasks: Sequence[Task]  # read once, so that a score is of the files as they were at the start
    evaluator: Evaluator | None  # None for a solver, which plays no episodes


@dataclass(frozen=True)
class Setup:
    config: Config
    env: EnvSettings
    agent: Agent | None  # None if `agent` names a solver
    solver: Any  # That one, or the agent's `Policy`. None unless the answer is hidden.
    scored: TaskSet
    sets: Mapping[str, TaskSet]
    data: Mapping[str, Any]  # facts for the run's folder. It resumes only if they are unchanged.
    answer_side: int
    # Of a run, and not of a saved policy that is scored again:
    parts: Any = None
    training_tasks: Sequence[Task] = ()

    @property
    def evaluator(self) -> Any:
        return self.scored.evaluator

    @property
    def num_policies(self) -> int | None:
        """If there is one for each task."""
        return self.data["num_tasks"] if self.agent and self.config.arch.policy_per_task else None

    @property
    def knows_own_tasks_only(self) -> bool:
        return bool(self.num_policies or (self.agent and self.agent.spec.num_task_vectors))

    @property
    def learns(self) -> bool:
        """Whether the run trains. Fine-tuning is part of answering."""
        if self.agent is None or self.config.arch.fine_tune_steps:
            return False
        return bool(self.num_policies) or not isinstance(self.agent.source, Nothing)

    @property
    def budget(self) -> Budget:
        if (arch := self.config.arch).fine_tune_steps:
            return Budget(1, 1, 1)  # as of a frozen policy
        return Budget.of(arch, self.agent.rollout_steps * arch.total_num_envs if self.agent else 1)

    def learned_tasks(self) -> Sequence[Task] | None:
        """With the pairs that training can draw as their demonstrations; None if unknown."""
        if self.agent is None or self.config.arch.fine_tune_steps:
            return self.solver.trained_on()
        parts: Parts = self.parts
        return self.agent.trained_on(parts.env.unwrapped, parts.env_params)

    def answers(self, tasks: Sequence[Task], params: Params, seed: int, **options: Any) -> Answers:
        solver: Solver = self.solver.with_params(params) if self.agent else self.solver
        return answer(solver, tasks, seed, self.config.arch.num_workers, **options)

    def scores(
        self,
        own: TaskSet,
        trained_on: TrainedOn,
        params: Mapping[int, Params],
        played: Mapping[int, Table] | None = None,
        log: Log | None = None,
        out: RunFolder | None = None,
        changed: str = "",
    ) -> dict[str, Any]:
        """Of each seed's parameters. `out` gets the submission, and the gallery with `changed`."""
        # An episode on a whole task answers it, so it need not be played again to be evaluated.
        if played is None and own.evaluator and (self.learns or not self.env.whole_tasks):
            played = {seed: evaluate(own.evaluator, each, seed) for seed, each in params.items()}
        if not self.solver:
            return summary_of(own.tasks, trained_on, played or {}, {}, self.answer_side)
        from arcbase.experiment.answering import files  # Training does without it.

        key, answers = AnswerKey(own.tasks, trained_on), {}
        for seed, each in params.items():
            review = out and partial(files.review, self.solver, key, seed)
            answers[seed] = self.answers(
                own.tasks, each, seed, log=log, progress=True, review=review
            )
        if out:
            name = Path(self.config.run_dir or out.path).name
            given = own.tasks, key, answers, self.solver, played or {}, changed
            files.write_answers(out, name, *given)
        return summary_of(own.tasks, trained_on, played or {}, answers, self.answer_side)

    def scores_of_set(
        self, name: str, trained_on: TrainedOn, params: Any, log: Log | None = None
    ) -> dict[str, Any]:
        tasks = self.sets[name].tasks
        hashes = {"task_hash": task_hash(tasks), "test_output_hash": hash_test_outputs(tasks)}
        return self.scores(self.sets[name], trained_on, params, log=log) | hashes

    def overlap_notices(self, trained_on: TrainedOn) -> Iterator[str]:
        """One for each evaluated set, other than the training tasks, that was seen in part."""
        sets = {f"{name}: ": own.tasks for name, own in self.sets.items()}
        for prefix, tasks in ({"": self.scored.tasks} | sets).items():
            seen = tasks_seen(() if tasks is self.training_tasks else tasks, trained_on)
            if seen["tasks_seen"] != [] or seen["tasks_partly_seen"]:
                yield prefix + tasks_seen_notice(seen, len(tasks))

    def warn_of_idle_keys(self, overrides: Sequence[str]) -> None:
        """No setting that can have no effect is taken in silence."""
        config, agent, unmet = self.config, self.agent, self.config.unmet() | self.env.unmet()
        if not (agent or self.solver).uses_network:
            unmet["network"] = "an agent that uses it"
        if not self.solver:
            unmet |= dict.fromkeys(["evaluation.samples", "arch.num_workers"], "the answer hidden")
        elif not agent or agent.ranks_outcomes:
            unmet["evaluation.samples"] = "an agent that samples. This one ranks its answers"
        if not (agent and self.learns and agent.source.unit != "recorded steps"):
            unmet["env.task_weights"] = "an agent that draws tasks to learn from"
        keys = [*map(key_of, overrides)]  # And two that are null, unless a preset sets them:
        keys += ["env.task_weights"] * bool(config.env.get("task_weights"))
        keys += ["arch.tasks_at_once"] * bool(config.arch.tasks_at_once)
        for key in dict.fromkeys(keys):
            if needs := [need for group, need in unmet.items() if is_within(key, group)]:
                warn(f"{key} has no effect: it needs {needs[0]}.")

    def check_apart_from_tasks(self, path: Path, option: str) -> None:
        """Every JSON file below a task folder is read as a task, unless it is hidden."""
        evaluation, own = self.config.evaluation, self.env.scenario_to_score()
        given = own, evaluation.scenario, *(evaluation.sets or {}).values()
        for scenario in filter(None, given):
            for each in (x.path for x in (scenario, *(scenario.mix or {}).values()) if x.path):
                tasks = Path(each).expanduser().resolve()
                if path.is_relative_to(tasks) and "/." not in str(path).removeprefix(str(tasks)):
                    raise InputError(
                        f"{path} is inside the task folder {tasks}, so what is written there "
                        f"would be read as tasks. Give {option} a place outside it."
                    )
