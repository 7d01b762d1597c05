"""One run, from a config to a finished folder: train a chunk, save, evaluate, log, repeat."""

import secrets
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from arcbase.experiment.evaluation import heldout
from arcbase.experiment.evaluation.episodes import Scoreboard, play
from arcbase.experiment.launch import hosts
from arcbase.experiment.loggers import console
from arcbase.experiment.loggers.wandb_mirror import WandbMirror
from arcbase.experiment.schema import Config
from arcbase.experiment.setup import Setup, prepare
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.run_folder import LAUNCH_KEYS, RunError, RunFolder
from arcbase.experiment.training import snapshots, trainer
from arcbase.experiment.training.results import metrics_row, write_results
from arcbase.experiment.training.signals import StopRequest

_CHUNK_SECONDS = 1.0  # how often Python wakes, to move the bar and look for signals


def run(config: Mapping[str, Any]) -> dict[str, Any]:
    """Trains, or resumes if `run_dir` holds this experiment already. Returns the summary.

    Of several processes, only the first has a summary.
    """
    hosts.join(Config.check(config).distributed)
    setup = prepare(config)
    hosts.check_same_experiment(config, setup)
    arch = setup.config.arch
    mesh = trainer.make_mesh(
        arch.num_devices or (1 if arch.policy_per_task else None), arch.total_num_envs
    )
    if jax.process_index() > 0:
        hosts.follow(setup, mesh)
        return {}
    with hosts.leading():
        return _lead({k: v for k, v in config.items() if k not in LAUNCH_KEYS}, setup, mesh)


def _lead(config: Mapping[str, Any], setup: Setup, mesh: Mesh) -> dict[str, Any]:
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"
    folder = RunFolder(setup.config.run_dir or Path("outputs", name))
    checkpoints = Checkpoints(folder)
    params = None if checkpoints.steps() else snapshots.initial_params(setup)
    pairs = set() if folder.holds_run() else heldout.training_pairs(setup)
    values = _anchored({**config, "run_dir": folder.path})

    with folder.locked():
        if not folder.holds_run():
            folder.create(values, setup.describe(), setup.num_updates, pairs)
        folder.check_resumable(values, setup.describe())
        console.say(f"Training in {folder.path}", stderr=True)
        if folder.record()["finished"] and folder.summary()["step"] == setup.final_step:
            console.say("This run has finished. A larger arch.total_timesteps extends it.")
        else:
            _Run(setup, mesh, folder, checkpoints).complete(values, params)
        summary = folder.summary()
    console.show_summary(summary)
    console.say(f"Run folder: {folder.path}")
    return summary


def next_evaluation(update: int, planned: int, count: int) -> int:
    """The first of the updates ceil(k × planned / count), k = 1, 2, ..., after `update`."""
    return -(-(update * count // planned + 1) * planned // count)


class _Run:
    def __init__(
        self, setup: Setup, mesh: Mesh, folder: RunFolder, checkpoints: Checkpoints
    ) -> None:
        self.setup, self.mesh, self.folder, self.checkpoints = setup, mesh, folder, checkpoints
        # Schedules and evaluation times keep the first plan's pace when a run is extended.
        self.planned: int = folder.record()["planned_updates"]
        self.mirror = WandbMirror(setup.config, folder)
        self.stop = StopRequest()
        self.update = self.saved_update = 0
        self.wall_origin = self.saved_at = time.monotonic()
        self.train_seconds = 0.0
        self.boards: dict[int, Scoreboard] = {}

    @property
    def step(self) -> int:
        return self.update * self.setup.steps_per_update

    @property
    def clock(self) -> dict[str, float]:
        wall_seconds = time.monotonic() - self.wall_origin
        return {"wall_seconds": wall_seconds, "train_seconds": self.train_seconds}

    @property
    def timings(self) -> dict[str, float]:
        copies = self.setup.config.arch.num_seeds * (self.setup.agent.spec.num_policies or 1)
        rate = self.step * copies / self.train_seconds
        return {"steps_per_second": rate, "wall_seconds": self.clock["wall_seconds"]}

    def complete(self, values: Mapping[str, Any], params: Any) -> None:
        setup, folder = self.setup, self.folder
        saved = self.checkpoints.load()
        seeds = np.array(setup.config.arch.seeds, np.uint32)
        carry = trainer.start(setup.env, setup.env_params, setup.agent, seeds, params)
        if saved is not None:
            console.say(f"Resuming from step {saved.step:,}.")
            carry = snapshots.restore(setup, carry, saved, folder)
            self.update = self.saved_update = saved.step // setup.steps_per_update
            self.wall_origin -= float(saved.arrays["clock.wall_seconds"])
            self.train_seconds = float(saved.arrays["clock.train_seconds"])
        self.carry = trainer.placed(self.mesh, carry)
        del saved, carry

        folder.mark(finished=False)
        folder.write_config(values)
        self.rows = [row for row in folder.metrics() if row["step"] <= self.step]
        folder.write_metrics(self.rows)
        self.checkpoints.discard_after(self.step)
        exit_code = 1
        try:
            self.mirror.open(self.rows, setup.final_step)
            with console.progress_bar(self.step, setup.final_step) as show:
                self._train(self.update)  # Compiles. Until now a signal has nothing to save.
                with self.stop:
                    self._loop(show)
            boards = self.boards or self._evaluate()
            write_results(setup, folder, self.mirror, self._params(), boards, self.timings)
            exit_code = 0
        finally:
            self.mirror.close(exit_code)
        folder.mark(finished=True)

    def _loop(self, show: Callable[[int, float], None]) -> None:
        total, count = self.setup.num_updates, self.setup.config.arch.num_evaluation
        chunk = 1
        try:
            while True:
                due = self.update > 0 and self.update == min(
                    total, next_evaluation(self.update - 1, self.planned, count)
                )
                waited = time.monotonic() - self.saved_at
                if due or waited > self.setup.config.checkpoint.interval_seconds or self.stop.asked:
                    self._save()
                if due and not self._logged():
                    self._log(self._evaluate())
                if self._logged():
                    totals = jax.tree.map(np.zeros_like, self.carry.totals)
                    self.carry = self.carry.replace(totals=trainer.placed(self.mesh, totals))
                if self.update == total:
                    return
                self.stop.check(self.step)
                self.checkpoints.check()

                first, began = self.update, time.monotonic()
                self._train(min(first + chunk, total, next_evaluation(first, self.planned, count)))
                seconds = time.monotonic() - began
                self.train_seconds += seconds
                chunk = max(1, int(_CHUNK_SECONDS * (self.update - first) / seconds))
                show(self.step, self.timings["steps_per_second"])
        except self.stop.Stopped:
            self._save()
            raise
        finally:
            self.checkpoints.wait()

    def _train(self, stop: int) -> None:
        setup = self.setup
        hosts.announce(self.carry, self.update, stop, self.planned)
        carry, update, finite = trainer.train(
            setup.env,
            self.mesh,
            setup.env_params,
            setup.agent,
            self.carry,
            self.update,
            stop,
            self.planned,
        )
        self.carry, self.update, self.boards = trainer.placed(self.mesh, carry), int(update), {}
        if not finite:
            kept = self.saved_update * setup.steps_per_update
            raise RunError(
                f"The loss or the parameters stopped being finite at step {self.step:,}. "
                + (f"The checkpoint of step {kept:,} is kept. " if kept else "")
                + "Check the rewards, or lower agent.learning_rate."
            )

    def _save(self) -> None:
        if self.update > self.saved_update:
            arrays = snapshots.snapshot(self.setup, self.carry, self.clock)
            self.checkpoints.save(self.step, arrays, self.setup.config.checkpoint.keep)
            self.saved_update, self.saved_at = self.update, time.monotonic()

    def _evaluate(self) -> dict[int, Scoreboard]:
        boards = {}
        for seed, params in self._params().items():
            boards[seed] = Scoreboard(self.setup.eval_env)
            self.stop.check(self.step)
            for episodes in play(self.setup, params, seed):
                boards[seed].add(episodes)
                self.stop.check(self.step)
        self.boards = boards
        return boards

    def _log(self, boards: Mapping[int, Scoreboard]) -> None:
        rows = []
        for index, (seed, board) in enumerate(boards.items()):
            totals = jax.tree.map(lambda x, i=index: float(np.asarray(x)[i]), self.carry.totals)
            row = metrics_row(self.setup.env, board, totals)
            rows.append({"step": self.step, "seed": seed, **row, **self.timings})
        self.rows += rows
        self.folder.write_metrics(self.rows)
        self.mirror.log(rows)
        console.show_evaluation(rows)

    def _logged(self) -> bool:
        return bool(self.rows) and self.rows[-1]["step"] == self.step

    def _params(self) -> dict[int, Any]:
        stacked = jax.tree.map(np.array, self.carry.agent.params)
        seeds = enumerate(self.setup.config.arch.seeds)
        return {seed: jax.tree.map(lambda x, i=i: x[i], stacked) for i, seed in seeds}


def _anchored(values: Any, key: str = "") -> Any:
    """A config with absolute paths, so that the run opens from any working directory."""
    if isinstance(values, Mapping):
        return {name: _anchored(value, name) for name, value in values.items()}
    if key in ("path", "run_dir", "init_from") and values is not None:
        return str(Path(str(values)).expanduser().resolve())
    return values
