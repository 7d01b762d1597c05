"""One run, from a config to a finished folder."""

import copy
import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial, reduce
from importlib import import_module
from operator import getitem
from pathlib import Path
from typing import Any

import jax
from jax.sharding import Mesh

from arcbase.experiment.errors import explained_memory, warn
from arcbase.experiment.evaluation.attempts import answers_of
from arcbase.experiment.evaluation.contamination import TrainedOn
from arcbase.experiment.evaluation.heldout import AnswerKey
from arcbase.experiment.evaluation.scores import Results
from arcbase.experiment.evaluation.summary import final_scores
from arcbase.experiment.launch import hosts, idle_settings, resuming
from arcbase.experiment.launch.offline import with_dataset
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.loggers import console
from arcbase.experiment.loggers.wandb_mirror import WandbMirror
from arcbase.experiment.schema import Config, path_keys
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.provenance import provenance
from arcbase.experiment.storage.run_folder import LAUNCH_KEYS, RunFolder
from arcbase.experiment.training import devices, snapshots
from arcbase.experiment.training.loop import Loop, diverged_at
from arcbase.experiment.training.signals import stopping_at_once

_PICTURES = "arcbase.experiment.evaluation.pictures"
_LESS_MEMORY = (
    "Lower arch.total_num_envs, arch.num_seeds, arch.tasks_at_once or the agent's sizes. "
    "Until its first checkpoint, the same run_dir takes any settings."
)


def run(values: Mapping[str, Any], command: Sequence[str] | None = None) -> dict[str, Any]:
    """Trains, or resumes if `run_dir` holds this experiment already. Returns the summary.

    `command` has the overrides that composed the config. Of several processes, only the first has
    a summary.
    """
    with hosts.together(Config.check(values).distributed), explained_memory(_LESS_MEMORY):
        values = _with_absolute_paths(values)
        if command is not None:
            own = resuming.kept_settings(values, command) if jax.process_index() == 0 else {}
            values |= hosts.from_leader(own)
        setup = with_dataset(prepare(values))
        arch, budget, data = setup.config.arch, setup.budget, setup.describe()
        hosts.check_same_experiment(values, data)
        num_devices = arch.num_devices or (1 if arch.policy_per_task else None)
        mesh = devices.make_mesh(num_devices, arch.total_num_envs)
        devices.warn_if_no_gpu()
        if jax.process_index() > 0:
            hosts.follow(setup.parts, mesh, arch.seeds)
            return {}

        name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"
        folder = RunFolder(values["run_dir"] or Path("outputs", name))
        stored = {key: value for key, value in values.items() if key not in LAUNCH_KEYS}
        stored["run_dir"] = str(folder.path)
        params, trained_on = _starting_point(setup, folder)
        with folder.locked():
            if resuming.starts_anew(folder, stored, data, budget):
                pairs, patterns = trained_on
                folder.create(stored, data, budget.num_updates, pairs, command, patterns)
            resuming.take_back_extension(folder, stored, budget)
            if resuming.is_finished(folder, data, budget):
                console.say("This run has finished. A larger arch.total_timesteps extends it.")
            else:
                with stopping_at_once():
                    _train(setup, mesh, folder, stored, command or (), params, trained_on)
            summary = folder.summary()
    console.show_summary(summary)
    console.say(f"Run folder: {folder.path}")
    return summary


def _with_absolute_paths(values: Mapping[str, Any]) -> dict[str, Any]:
    """So that the run opens from any working directory."""
    result = copy.deepcopy(dict(values))
    for *sections, name in (key.split(".") for key in path_keys(values)):
        section = reduce(getitem, sections, result)
        section[name] = str(Path(str(section[name])).expanduser().resolve())
    return result


def _starting_point(setup: Setup, folder: RunFolder) -> tuple[Any, TrainedOn]:
    """The parameters of `init_from`, if they are needed, and what the run will have seen."""
    if Checkpoints(folder).places() and folder.holds_run():
        return None, TrainedOn.stored(folder)
    setup.check_apart_from_tasks(folder.path, "run_dir")
    idle_settings.check_operations(setup)
    earlier, num_seeds = setup.config.init_from, setup.config.arch.num_seeds
    params = snapshots.initial_params(setup.parts, earlier, num_seeds) if earlier else None
    return params, TrainedOn.gathered(setup.learned_tasks(), earlier)


def _train(
    setup: Setup,
    mesh: Mesh,
    folder: RunFolder,
    stored: Mapping[str, Any],
    command: Sequence[str],
    params: Any,
    trained_on: TrainedOn,
) -> None:
    """From the newest checkpoint, or else from `params`, to a folder with all its results."""
    config = setup.config
    resuming.check_checkpoints(folder, setup.budget)
    mirror = WandbMirror(config.logger.wandb, config.arch.seeds, folder)
    given = setup.parts, setup.evaluator, mesh, config.arch, setup.budget, config.checkpoint
    loop = Loop(*given, folder, mirror, hosts.announce, setup.sets)
    loop.start(params)
    outputs = setup.describe().get("test_output_hash")  # if the answer is hidden
    key = AnswerKey(setup.scenarios.evaluation if outputs else (), trained_on)
    loop.when_evaluated = partial(_note_curves, loop, key, outputs)

    on = devices.describe_devices(mesh.devices.flat)
    console.say(f"Training in {folder.path} on {on}", stderr=True)
    idle_settings.warn_of(setup, command)
    for notice in setup.overlap_notices(trained_on):
        warn(notice)

    folder.mark(finished=False)
    folder.write_config(stored)
    with mirror, ThreadPoolExecutor(1) as beside:
        if config.logger.pictures:  # Matplotlib takes a second, and training leaves Python idle.
            loop.when_compiled = partial(beside.submit, import_module, _PICTURES)
        by_seed = loop.complete()
        _write_summary(loop, setup, trained_on, by_seed)
        _log_results(loop, by_seed, config.logger.pictures)
    folder.mark(finished=True, data=setup.describe())


def _note_curves(loop: Loop, key: AnswerKey, outputs: str | None) -> None:
    """What must stay out of metrics.jsonl, from which models are chosen: step 0 and test scores."""
    tested = loop.step < loop.budget.final_step and key.describe(0)["test_pairs"]["scored"]
    if loop.step and not tested:
        return
    for seed, params in loop.params().items():
        results = loop.by_seed[seed]
        row = {} if loop.step else results.overall() | {"wall_seconds": loop.clock["wall_seconds"]}
        if tested:
            row |= key.overall(answers_of(loop.evaluator, params, seed, results.ends).attempts)
        loop.folder.add_curve_point({"step": loop.step, "seed": seed, **row}, outputs)


def _write_summary(
    loop: Loop, setup: Setup, trained_on: TrainedOn, by_seed: dict[int, Results]
) -> None:
    folder, params, tasks = loop.folder, loop.params(), setup.scenarios.evaluation
    facts = {"step": loop.step, "step_unit": loop.parts.agent.source.unit}
    facts |= {**setup.describe(), **loop.timings, **provenance()}
    facts |= {"diverged_at": diverged_at(loop.rows)}
    if setup.sets:
        facts["sets"] = {name: own.scores(trained_on, params) for name, own in setup.sets.items()}
    folder.write_summary(
        facts
        | final_scores(loop.evaluator, tasks, trained_on, params, by_seed, folder, folder.path.name)
    )


def _log_results(loop: Loop, by_seed: dict[int, Results], with_pictures: bool) -> None:
    pictures = {}
    try:
        if with_pictures:
            pictures = import_module(_PICTURES).draw(loop.evaluator, loop.folder, loop.params())
    except OSError as error:
        warn(f"The pictures could not be saved: {error}")
    loop.mirror.log_results({seed: own.per_task() for seed, own in by_seed.items()}, pictures)
    loop.mirror.log_checkpoint(loop.checkpoints.path / str(loop.step))
