"""Copies a run folder's results to W&B, one W&B run per seed. No failure here stops training."""

import os
import shutil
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
            offline = settings.mode == "offline"
            if offline:
                os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
            import wandb  # Slow to import.

            for seed in self._seeds:
                run_id = f"{folder.record()['id']}-{seed}"
                # An offline run cannot resume, and a kill loses its buffer: write it anew.
                for stale in folder.path.glob(f"wandb/offline-run-*-{run_id}"):
                    shutil.rmtree(stale)
                self._runs[seed] = wandb.init(
                    id=run_id,
                    name=f"{folder.path.name} seed {seed}",
                    project=settings.project,
                    entity=settings.entity,
                    group=settings.group or folder.path.name,
                    tags=[*settings.tags, *_answer_tag(folder.record()["data"])],
                    config={**folder.config(), "seed": seed},
                    dir=folder.path,
                    mode=settings.mode,
                    resume=None if offline else "allow",
                    reinit="create_new",
                    settings=wandb.Settings(silent=True, console="off", x_disable_stats=offline),
                )
        self.log(rows)

    def log(self, rows: Sequence[Mapping[str, Any]]) -> None:
        with self._guarded():
            for row in rows:
                run = self._runs.get(row["seed"])
                if run is not None and row["step"] >= run.step:
                    # The last row stays open, for the table and the pictures to join it.
                    run.log(dict(row), step=row["step"], commit=row["step"] < self._final_step)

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
                if seed in pictures:
                    strip, animation = map(str, pictures[seed])
                    media["episode"] = wandb.Image(strip)
                    media["episode_animation"] = wandb.Video(animation, format="gif")
                run.log(media, step=self._final_step, commit=True)

    def log_checkpoint(self, path: Path) -> None:
        with self._guarded():
            for run in [*self._runs.values()][
                : self._settings.upload_checkpoint
            ]:  # It has every seed.
                run.log_artifact(str(path), name=f"checkpoint-{run.id}", type="model")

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


def _answer_tag(data: Mapping[str, Any]) -> list[str]:
    if "answer_shown" not in data:
        return []
    return ["answer-shown" if data["answer_shown"] else "answer-hidden"]
