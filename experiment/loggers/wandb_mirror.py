"""Copies a run folder's results to W&B, one W&B run per seed. No failure here stops training."""

import glob
import os
import shutil
import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from arcbase.experiment.errors import warn
from arcbase.experiment.schema import Wandb
from arcbase.experiment.storage.run_folder import RunFolder


class WandbMirror:
    def __init__(self, settings: Wandb, seeds: Sequence[int], folder: RunFolder) -> None:
        self._settings, self._seeds, self._folder = settings, seeds, folder
        self._runs: dict[int, Any] = {}

    def open(self, rows: Sequence[Mapping[str, Any]], final_step: int) -> None:
        """Starts the runs, or takes them up again, and logs whichever of `rows` they lack."""
        settings, folder = self._settings, self._folder
        self._final_step = final_step
        if settings.mode == "disabled":
            return
        with self._guarded():
            if settings.mode == "offline":
                os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
            from arcbase.experiment.loggers import wandb_runs  # The client is slow to import.

            for place, seed in enumerate(self._seeds):
                run = wandb_runs.start(settings, folder, seed, place, len(self._seeds))
                self._runs[seed] = run
                if run.offline:  # The other seeds need not try again.
                    settings = settings.model_copy(update={"mode": "offline"})
        self.log(rows)

    def log(self, rows: Sequence[Mapping[str, Any]]) -> None:
        with self._guarded():
            for row in rows:
                run = self._runs.get(row["seed"])
                if run is not None and row["step"] >= run.step:
                    means = _means(rows, row["step"]) if run.settings.sweep_id else {}
                    # The last row stays open, for the table and the pictures to join it.
                    run.log(
                        {**row, **means}, step=row["step"], commit=row["step"] < self._final_step
                    )

    def log_results(
        self, per_task: Mapping[int, Mapping[str, Mapping[str, Any]]], pictures: Mapping[int, Any]
    ) -> None:
        """Both are by seed; `pictures` holds a strip and an animation."""
        with self._guarded():
            for seed, run in self._runs.items():
                import wandb

                tasks = per_task[seed]
                columns = ["task", *next(iter(tasks.values()))]
                rows = [[task, *scores.values()] for task, scores in tasks.items()]
                media: dict[str, Any] = {"per_task": wandb.Table(columns=[*columns], data=rows)}
                if run.offline:  # It is then a file of the run, not an artifact staged elsewhere.
                    media["per_task"].bind_to_run(run, "per_task", self._final_step)
                if seed in pictures:
                    strip, animation = map(str, pictures[seed])
                    media["episode"] = wandb.Image(strip)
                    media["episode_animation"] = wandb.Video(animation, format="gif")
                run.log(media, step=self._final_step, commit=True)

    def log_checkpoint(self, path: Path) -> None:
        if not (self._runs and self._settings.upload_checkpoint):
            return
        with self._guarded():
            import wandb

            run = self._runs[self._seeds[0]]  # One checkpoint has every seed.
            artifact = wandb.Artifact(f"checkpoint-{run.id}", type="model")
            if run.offline:
                # An artifact knows its files by absolute paths. The run's own files survive a move.
                copy = shutil.copytree(path, Path(run.dir, "checkpoint"))
                for file in filter(Path.is_file, copy.rglob("*")):
                    run.save(glob.escape(str(file)), base_path=run.dir, policy="end")
                artifact.add_dir(str(copy), skip_cache=True, policy="immutable")
            else:
                artifact.add_dir(str(path))
            run.log_artifact(artifact)

    def __enter__(self) -> None:
        pass

    def __exit__(self, failure: type | None, *_: object) -> None:
        with self._guarded():
            while self._runs:
                self._runs.popitem()[1].finish(1 if failure else 0)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            warn(f"W&B failed, and is off for the rest of this run: {error}")
            while self._runs:
                with suppress(Exception):
                    self._runs.popitem()[1].finish(1)


def _means(rows: Sequence[Mapping[str, Any]], step: int) -> dict[str, float]:
    """Over seeds, for a W&B sweep to compare: it sees one run of each trial."""
    seeds = [row for row in rows if row["step"] == step]
    return {
        f"mean/{name}": statistics.fmean(row[name] for row in seeds)
        for name in seeds[0]
        if all(isinstance(row.get(name), float) for row in seeds)
    }
