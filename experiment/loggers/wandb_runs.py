"""Starts a W&B run for each seed. Where the config has no key, W&B's own variables beat ours."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import wandb

from arcbase.experiment.errors import warn
from arcbase.experiment.schema import Wandb
from arcbase.experiment.storage.run_folder import RunFolder


def start(settings: Wandb, folder: RunFolder, seed: int, place: int, count: int) -> Any:
    """The run of the seed at `place` among `count`. It is offline if it cannot be online."""
    ours: dict[str, Any] = {"mode": settings.mode, "entity": settings.entity}
    if place:  # `wandb agent` has given the trial one run, which is the first seed's.
        ours["sweep_id"] = None
    # The client reads its variables into settings of the process, and some beat our arguments.
    session = wandb.setup().settings
    with ExitStack() as after:
        for key, value in ours.items():
            after.callback(setattr, session, key, getattr(session, key))
            setattr(session, key, value)
        if settings.mode == "online":
            try:
                if wandb.run is not None or wandb.login(prompt=False, verify=False):
                    return _init(settings, folder, seed, place, count)
                cause = "there is no login; see `wandb login`"
            except wandb.Error as error:
                cause = " ".join(str(error).split()).rstrip(".")
            warn(
                f"W&B logs offline, since it cannot go online ({cause}). "
                f"To upload later: wandb sync {_directory(folder)}/wandb/offline-run-*"
            )
        return _init(settings.model_copy(update={"mode": "offline"}), folder, seed, place, count)


def _init(settings: Wandb, folder: RunFolder, seed: int, place: int, count: int) -> Any:
    record, offline = folder.record(), settings.mode == "offline"
    run_id, name = f"{record['id']}-{seed}", f"{folder.path.name} seed {seed}"
    if given_id := os.environ.get("WANDB_RUN_ID"):
        run_id = f"{given_id}-{seed}" if place else given_id
    if given_name := os.environ.get("WANDB_NAME"):
        name = f"{given_name} seed {seed}" if count > 1 else given_name

    # An offline run cannot resume, and a kill loses its buffer: write it anew. In a shared
    # directory, one with the user's id may be another folder's.
    directory = folder.path if given_id else _directory(folder)
    for stale in directory.glob(f"wandb/offline-run-????????_??????-{run_id}"):
        shutil.rmtree(stale)

    quiet: dict[str, Any] = {"silent": True, "console": "off"}
    quiet = {key: value for key, value in quiet.items() if f"WANDB_{key.upper()}" not in os.environ}
    answer_shown = record["data"].get("answer_shown")
    answer = [] if answer_shown is None else ["answer-shown" if answer_shown else "answer-hidden"]
    answer += [key.replace("_", "-") for key in record["data"] if key.startswith("hand_made_")]
    resume: Any = os.environ.get("WANDB_RESUME") or "allow"
    return wandb.init(
        id=run_id,
        name=name,
        project=settings.project,
        entity=settings.entity,
        group=settings.group or folder.path.name,
        tags=[*settings.tags, *answer],
        config={**folder.config(), "seed": seed},
        dir=_directory(folder),
        mode=settings.mode,
        resume=None if offline else resume,
        reinit="create_new",
        settings=wandb.Settings(**quiet, x_disable_stats=offline),
    )


def _directory(folder: RunFolder) -> Path:
    return Path(os.environ.get("WANDB_DIR") or folder.path).expanduser()
