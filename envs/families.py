"""The checked keys of `env`, which build a run's bare environments."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from arcbase.envs.errors import InputError
from arcbase.envs.interface import Environment, EnvParams
from arcbase.envs.settings import Settings
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.scenarios import Scenario

type Built = tuple[Environment, EnvParams]


class EnvSettings(Settings):
    """Outside ARC there are no tasks and no canvas, and only the first methods apply."""

    training_only: ClassVar[tuple[str, ...]] = ()  # keys under `env` that no evaluation reads
    whole_tasks: ClassVar[bool] = False  # If so, an evaluation's episodes answer the test inputs.

    @classmethod
    def parse(cls, env: Mapping[str, Any], reward: Mapping[str, Any], per_task: bool) -> Self:
        """`per_task` says that each task has a policy of its own."""
        if reward or per_task:
            key = "reward" if reward else "arch.policy_per_task"
            raise InputError(f"{key} is for env=arc, not for env={env.get('name')}.")
        return cls.check(env, "env")

    def for_training(self, tasks: Sequence[Task], canvas: Any) -> Built:
        raise NotImplementedError

    def for_evaluation(self, tasks: Sequence[Task], canvas: Any) -> Built:
        """It plays the tasks as they are, beside a training environment of this canvas."""
        raise NotImplementedError

    def unmet(self) -> dict[str, str]:
        """The keys that can have no effect, given the others, and what they would need."""
        return {}

    def check_new_run(self) -> None:
        """Refuses settings with which nothing could be learned."""

    def pinned(self) -> dict[str, Any]:
        """The keys that weights depend on by position, in full, for a run to store."""
        return {}

    def spec_fields(self, env: Any, own_size: bool, answered: Sequence[Scenario]) -> dict[str, Any]:
        """What an agent's `Spec` says about the tasks."""
        return {}

    def training_tasks(self) -> Sequence[Task]:
        return ()

    def scenario_to_score(self) -> Scenario | None:
        """Unless `evaluation.scenario` names another."""
        return None

    def trains_on(self, scenario: Scenario) -> bool:
        """Whether its tasks are just the `training_tasks`, and need not be read again."""
        return False

    def canvas_for(
        self, tasks: Sequence[Task], answered: Sequence[Scenario] = (), saved: int | None = None
    ) -> int | None:
        """To train on. It holds the tasks, and any answer to the scenarios that are `answered`.

        A run that has parameters keeps the canvas that it `saved`.
        """
        return None

    @property
    def answer_side(self) -> int | None:
        """The largest answer to leave room for. None if test inputs are not answered."""
        return None

    def check_task(self, task: Task) -> None:
        """Refuses a task that is too large to answer."""

    def for_answering(self, task: Task, canvas: int, all_pairs: bool, place: int) -> Built:
        """A `TaskEnvironment` of one task. Its shapes are among a few, whatever the task.

        With `all_pairs` it shows every demonstration. `place` is the task's among the training
        tasks, for a policy that knows it by that.
        """
        raise NotImplementedError
