"""Python's part of training: train a chunk, save, evaluate, log, repeat."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from arcbase.agents.interface import Params
from arcbase.experiment.errors import RunError, warn
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.evaluation.scores import Table, evaluate, metrics_row
from arcbase.experiment.loggers import console
from arcbase.experiment.loggers.progress import ProgressBar
from arcbase.experiment.loggers.wandb_mirror import WandbMirror
from arcbase.experiment.schema import Arch, Budget, Checkpoint
from arcbase.experiment.storage.checkpoints import Checkpoints, Place
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training import snapshots, trainer
from arcbase.experiment.training.devices import placed
from arcbase.experiment.training.signals import StopRequest
from arcbase.experiment.training.update import Parts

_HUGE_LOSS = 1e6  # The agents' losses are near 1, and pass this at a learning rate of about 10.


def diverged_at(rows: Sequence[Mapping[str, Any]]) -> int | None:
    """The first evaluation before which a loss was huge, though finite."""
    for row in rows:
        if any(name.endswith("loss") and abs(x or 0) > _HUGE_LOSS for name, x in row.items()):
            return row["step"]
    return None


def next_evaluation(update: int, planned: int, count: int) -> int:
    """The first of the updates ceil(k × planned / count), k = 1, 2, ..., after `update`."""
    return -(-(update * count // planned + 1) * planned // count)


@dataclass
class Loop:
    parts: Parts
    evaluator: Evaluator
    mesh: Mesh
    arch: Arch
    budget: Budget
    saving: Checkpoint
    folder: RunFolder
    mirror: WandbMirror
    announce: Callable[..., None]  # tells any other processes of each chunk
    sets: Mapping[str, Evaluator] = field(default_factory=dict)
    by_seed: dict[int, Table] = field(default_factory=dict)  # of the present parameters
    when_compiled: Callable[[], Any] = lambda: None
    when_evaluated: Callable[[], Any] = lambda: None

    def __post_init__(self) -> None:
        # Schedules and evaluation times keep the first plan's pace when a run is extended.
        self.planned: int = self.folder.record()["planned_updates"]
        self.checkpoints, self.stop = Checkpoints(self.folder), StopRequest()
        self.seeds, self.update, self.saved = self.arch.seeds, 0, Place(0)
        self.turns = 0  # With a policy per task: how many of the next update's are done.
        self.chunk = 1  # updates
        self.wall_origin = self.saved_at = time.monotonic()
        self.train_seconds, self.evaluated = 0.0, False
        self.copies = len(self.seeds) * (self.parts.num_policies or 1)

    @property
    def step(self) -> int:
        return self.update * self.budget.steps_per_update

    @property
    def clock(self) -> dict[str, float]:
        wall_seconds = time.monotonic() - self.wall_origin
        return {"wall_seconds": wall_seconds, "train_seconds": self.train_seconds}

    @property
    def timings(self) -> dict[str, float]:
        rate = self.step * self.copies / self.train_seconds
        return {"steps_per_second": rate, "wall_seconds": self.clock["wall_seconds"]}

    def start(self, params: Params) -> None:
        """From the newest intact checkpoint, or else from `params`. It writes nothing."""
        rows, saved = self.folder.metrics(), self.checkpoints.load(up_to=self.budget.final_step)
        if self.folder.holds_summary():
            self.checkpoints.summarised = self.folder.summary()["step"]
        given = self.parts, np.array(self.seeds, np.uint32), params
        if saved is None:
            state = trainer.start(*given)
        else:
            state = jax.eval_shape(trainer.start.__wrapped__, *given)  # spares compiling it
            within = f", {saved.turns:,} turns into the next update" if saved.turns else ""
            console.say(f"Resuming from step {saved.step:,}{within}.")
            state = snapshots.restore(self.parts.env, state, saved, self.folder)
            self.saved = Place(saved.step, saved.turns)
            self.update, self.turns = saved.step // self.budget.steps_per_update, saved.turns
            self.wall_origin -= float(saved.arrays["clock.wall_seconds"])
            self.train_seconds = float(saved.arrays["clock.train_seconds"])
        self.state = placed(self.mesh, state)
        self.tasks = None
        if self.parts.num_policies:
            from arcbase.experiment.training.per_task import TaskTrainer

            self.tasks = TaskTrainer(self.parts, self.mesh, self.state, self.arch)
        # An evaluation that has lost a seed's line is played again.
        whole = sum(row["step"] == self.step for row in rows) == len(self.seeds)
        self.rows = [r for r in rows if r["step"] < self.step or (whole and r["step"] == self.step)]

    def complete(self) -> dict[int, Table]:
        """Trains to the end of the budget. Returns each seed's last evaluation."""
        self.checkpoints.rewind(*self.saved)
        self.folder.write_metrics(self.rows)
        self.mirror.open(self.rows, self.budget.final_step)
        with self.stop:
            try:
                self._compile()
                self.when_compiled()
                if self.budget.num_evaluation > 1 and not (self.update or self._share()):
                    self._evaluate_for_curves()  # They start with the untrained policy.
                self._loop()
                return self.by_seed or self._evaluate()
            except self.stop.Stopped:
                self._save()
                raise
            finally:
                self.checkpoints.wait()

    def _loop(self) -> None:
        unit = self.parts.agent.source.unit
        with ProgressBar(self.budget.final_step, unit, "the last evaluation") as bar:
            if not self._share():
                bar.measure_from(self.step)
            while True:
                if not self.turns:
                    self._evaluate_if_due(bar)
                if self.update == self.budget.num_updates:
                    return
                self._pause()
                self._train()
                steps = self.step + self._share() * self.budget.steps_per_update
                bar.show(steps, steps * self.copies / self.train_seconds, typical=not self.turns)

    def _train(self) -> None:
        """For about a second, and not past the next evaluation."""
        first, began = self.update, time.monotonic()
        if self.tasks:
            self.state, self.update, self.turns, finite = self.tasks.train(
                self.state, first, self.turns, self.planned
            )
        else:
            bounds = first, min(first + self.chunk, self._evaluation_after(first)), self.planned
            self.announce(self.state, *bounds)
            state, update, sound = trainer.train(self.parts, self.mesh, self.state, *bounds)
            self.state, self.update, finite = placed(self.mesh, state), int(update), bool(sound)
        seconds = time.monotonic() - began
        self.chunk = max(1, int(trainer.CHUNK_SECONDS * (self.update - first) / seconds))
        self.train_seconds, self.by_seed = self.train_seconds + seconds, {}
        if not finite:
            raise RunError(
                f"The loss or the parameters stopped being finite at step {self.step:,}. "
                + f"The checkpoint of step {self.saved.step:,} is kept. " * (self.saved.step > 0)
                + "Check the rewards, or lower agent.learning_rate."
            )

    def _compile(self) -> None:
        """By training on nothing. XLA lets Python go on, so the evaluation is done beside it."""
        bounds = self.update, self.update, self.planned
        self.announce(self.state, *bounds)
        with self.stop.at_once(self.step), ThreadPoolExecutor(1) as beside:
            if self.tasks:
                self.state = self.tasks.compile(self.state)
                return
            seed = self.seeds[0]
            evaluation = beside.submit(self.evaluator.compile, self.params()[seed], seed)
            state, *_ = trainer.train(self.parts, self.mesh, self.state, *bounds)
            self.state = placed(self.mesh, state)
            evaluation.result()

    def _share(self) -> float:
        """Of the next update, that is done."""
        return self.tasks.share(self.turns) if self.tasks else 0

    def _pause(self) -> None:
        """Stops if that was asked, and saves if it is time."""
        self.stop.check(self.step)
        self.checkpoints.check()
        if time.monotonic() - self.saved_at > self.saving.interval_seconds:
            self._save()

    def _save(self) -> None:
        if (place := Place(self.step, self.turns)) > self.saved:
            arrays = snapshots.snapshot(self.parts.env, self.state, self.clock)
            self.checkpoints.save(self.step, arrays, self.saving.keep, self.turns)
            self.saved, self.saved_at = place, time.monotonic()

    def _evaluation_after(self, update: int) -> int:
        scheduled = next_evaluation(update, self.planned, self.budget.num_evaluation)
        return min(scheduled, self.budget.num_updates)

    def _evaluate_if_due(self, bar: ProgressBar) -> None:
        scheduled = 0 < self.update == self._evaluation_after(self.update - 1)
        if scheduled or self.step == self.checkpoints.summarised:
            self._save()
            if not self._logged():
                self._evaluate_for_curves()
                self._log(self.by_seed)
                if not self.evaluated:  # The first one compiles.
                    bar.measure_from(self.step)
                self.evaluated = True
        if self._logged():
            totals = jax.tree.map(np.zeros_like, self.state.totals)
            self.state = self.state.replace(totals=placed(self.mesh, totals))

    def _evaluate_for_curves(self) -> None:
        self._evaluate()
        with self.stop.at_once(self.step):
            self.when_evaluated()

    def _evaluate(self) -> dict[int, Table]:
        self.by_seed = self._results(self.evaluator)
        return self.by_seed

    def _results(self, evaluator: Evaluator) -> dict[int, Table]:
        with self.stop.at_once(self.step):
            return {
                seed: evaluate(evaluator, params, seed) for seed, params in self.params().items()
            }

    def _log(self, by_seed: Mapping[int, Table]) -> None:
        rows, by_set = [], {name: self._results(own) for name, own in self.sets.items()}
        for index, (seed, results) in enumerate(by_seed.items()):
            totals = jax.tree.map(lambda x, i=index: float(np.asarray(x)[i]), self.state.totals)
            row = metrics_row(self.parts.env, results, totals)
            for name, own in by_set.items():
                row |= {f"{name}/{metric}": x for metric, x in own[seed].overall.items()}
            rows.append({"step": self.step, "seed": seed, **row, **self.timings})
        self.rows += rows
        self.folder.write_metrics(self.rows)
        self.mirror.log(rows)
        console.show_evaluation(rows)
        if diverged_at(self.rows) == self.step:
            warn(console.divergence_notice(self.step))

    def _logged(self) -> bool:
        return bool(self.rows) and self.rows[-1]["step"] == self.step

    def params(self) -> dict[int, Params]:
        stacked = jax.tree.map(np.array, self.state.carry.agent.params)
        seeds = enumerate(self.seeds)
        return {seed: jax.tree.map(itemgetter(i), stacked) for i, seed in seeds}
