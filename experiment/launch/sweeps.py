"""What happens before a sweep's first job and after its last. Hydra's plugins launch the jobs."""

import itertools
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache

import jax
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from joblib import effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError
from omegaconf import DictConfig, OmegaConf, read_write

from arcbase.envs.errors import InputError, near_matches
from arcbase.experiment.errors import RunError
from arcbase.experiment.launch import reading, shares, wandb_variables
from arcbase.experiment.launch.composition import CONFIG_ERRORS, compose, kind_of, resolved
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.loggers import console
from arcbase.experiment.schema import check_run_path
from arcbase.experiment.storage.sweep_folder import SweepFolder, job_name


@contextmanager
def sweep(config: DictConfig) -> Iterator[None]:
    """Checks the sweep and begins its folder; the jobs run in the block; then it reports."""
    launcher, sweeper, path = config.hydra.launcher, config.hydra.sweeper, config.hydra.sweep.dir
    params = sweeper.params or {}
    preset = [reading.quoted(f"{key}={value}") for key, value in params.items()]
    for key, override in zip([*params], preset, strict=True):
        params[key] = override.partition("=")[2]
    grid = kind_of(sweeper) == "Basic"  # Only a grid's jobs are known beforehand.
    axes = _axes([*preset, *config.hydra.overrides.task]) if grid else []
    jobs = [*itertools.product(*axes)] if grid else []
    check_run_path(path)
    at_once = _jobs_at_once(launcher, len(jobs) or sweeper.get("n_jobs", 1))
    with shares.sharing(at_once) if at_once else nullcontext():
        if at_once or kind_of(launcher) == "Slurm":
            jax.config.update("jax_platforms", "cpu")  # The GPUs are for the jobs.
        _check_launcher(config)
        if grid:
            _check_values(config, axes)
        else:
            _check_search(config)
        folder = SweepFolder(path)
        folder.begin([job_name([*map(reading.unquoted, job)]) for job in jobs])
        if kind_of(launcher) == "Joblib":
            with read_write(launcher):  # A worker keeps its share, so one more would wait in vain.
                launcher.n_jobs = at_once or 1
        wandb_variables.forget_run_id()
        with _explained_failures(folder):
            console.say(f"Sweep folder: {folder.path.resolve()}", stderr=True)
            yield
            if kind_of(sweeper) == "Optuna":
                console.say(folder.best_trial.read_text("utf-8"))
    console.say(f"For its table: pixi run report {folder.path}")


@contextmanager
def _explained_failures(folder: SweepFolder) -> Iterator[None]:
    """Those of the jobs, and what a launcher or a sweeper raises."""
    not_retried, ending = folder.failures(), None
    again = f"The same command with run_dir={folder.path}"
    try:
        yield
    except TerminatedWorkerError:
        raise RunError(
            "A job's process was killed, perhaps for lack of memory, and joblib stopped the "
            f"others. {again} resumes them; a lower hydra.launcher.n_jobs needs less memory."
        ) from None
    except RuntimeError as error:
        if not type(error).__module__.startswith("submitit"):  # Importing it resets all logging.
            raise
        raise RunError(f"A job was refused, or was killed: {error}") from None
    except ValueError as error:
        if "No trials are completed" not in str(error):  # Optuna has no class for it.
            raise
        ending = "Every trial of the search failed, so there is no best one."
    failures = {name: why for name, why in folder.failures().items() if name not in not_retried}
    for name, reason in failures.items():
        print(f"\n{name} failed: {reason}", file=sys.stderr)
    if ending or failures:
        raise RunError(ending or f"{len(failures)} of the jobs failed. {again} tries those again.")


def _jobs_at_once(launcher: DictConfig, num_jobs: int) -> int:
    """How many processes share this machine; 0 if jobs run in this process or elsewhere."""
    cores = len(shares.usable_cores())
    if kind_of(launcher) == "Local":
        return min(cores, num_jobs)
    if kind_of(launcher) == "Joblib":
        workers = min(effective_n_jobs(launcher.n_jobs), num_jobs)
        return workers if workers > 1 else 0
    return 0


def _check_launcher(config: DictConfig) -> None:
    slurm = kind_of(config.hydra.launcher) == "Slurm"
    if slurm and not (shutil.which("sbatch") and shutil.which("srun")):
        raise InputError("This sweep is meant for SLURM, and sbatch or srun is not on the PATH.")
    if config.distributed.num_processes != 1 and not slurm:
        raise InputError("In a sweep, distributed.num_processes needs hydra/launcher=slurm.")


def _check_search(config: DictConfig) -> None:
    """With the searched keys at their defaults."""
    given = _parsed(config.hydra.overrides.task)
    fixed = [str(each.input_line) for each in given if not each.is_sweep_override()]
    setup = prepare(resolved(_job(config, fixed)))
    objective, metrics = setup.config.objective, ["accuracy"]
    if (evaluator := setup.evaluator) is not None:  # A solver may play no episodes.
        timestep = jax.eval_shape(evaluator.env.reset, jax.random.key(0), evaluator.env_params)[1]
        metrics = [*evaluator.env.summarise(dict.fromkeys(timestep.extras["episode_metrics"], 1.0))]
    if objective not in metrics:
        raise InputError(f"objective={objective} is no metric.{near_matches(objective, metrics)}")
    minimising = "minimize" in str(config.hydra.sweeper.get("direction"))
    if minimising and objective in ("accuracy", "episode_return"):
        raise InputError(
            f"This search would minimise {objective}. Set hydra.sweeper.direction=maximize."
        )


def _check_values(config: DictConfig, axes: list[list[str]]) -> None:
    """Refuses a value with which no job can run, or that asks for a launcher of its own.

    A pairing that cannot work, such as DQN with masks, fails only its own job.
    """

    @cache
    def problem(job: tuple[str, ...]) -> Exception | None:
        try:
            composed = _job(config, job)
            if OmegaConf.to_yaml(composed.hydra.launcher) != OmegaConf.to_yaml(launcher):
                raise InputError(
                    f"The job {' '.join(job)} sets up a launcher, which Hydra ignores in a swept "
                    "config. Choose it on the command line, as in hydra/launcher=slurm, or "
                    "launch that config in a sweep of its own."
                )
            prepare(resolved(composed))
        except (InputError, *CONFIG_ERRORS) as error:
            return error
        return None

    launcher, jobs = config.hydra.launcher, list(itertools.product(*axes))
    for value in itertools.chain(*axes):
        own = [job for job in jobs if value in job]
        if (first := problem(own[0])) and all(map(problem, own)):
            raise first


def _job(config: DictConfig, overrides: Sequence[str]) -> DictConfig:
    return compose([*config.hydra.overrides.hydra, *overrides], config.hydra.job.config_name)


def _parsed(overrides: Sequence[str]) -> list[Override]:
    loader = GlobalHydra.instance().config_loader()
    return OverridesParser.create(loader).parse_overrides([*overrides])


def _axes(overrides: Sequence[str]) -> list[list[str]]:
    """The values that each key takes, as overrides. A later mention of a key replaces the first."""
    axes = {}
    for override in _parsed(overrides):
        key = override.get_key_element()
        if override.is_discrete_sweep():
            axes[key] = [f"{key}={value}" for value in override.sweep_string_iterator()]
        elif override.is_sweep_override():
            raise InputError(f"'{override.input_line}' needs a search: see experiment=tune_ppo.")
        else:
            axes[key] = [f"{key}={override.get_value_element_as_str()}"]
    return list(axes.values())
