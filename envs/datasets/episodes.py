"""Data sets of episodes, each in one .npz file. docs/datasets.md has the format."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import jax
import numpy as np
from pydantic import Field, PositiveInt

from arcbase.envs.arc.config import Actions, Channels
from arcbase.envs.arc.environment import SPACES, ArcEnv
from arcbase.envs.errors import InputError
from arcbase.envs.formats import FORMAT_VERSION
from arcbase.envs.interface import Environment
from arcbase.envs.settings import Settings
from arcbase.envs.spaces import ActionSpace, Discrete, GridSpace
from arcbase.envs.tasks.files import MAX_SIDE, Pair, Task, parse_task, valid_text

_SEEN = "observations", "next_observations", "action_masks", "next_action_masks"


class ArcSettings(Settings):
    """The keys of `env` that, with a pair and the actions, give every observation and mask."""

    action: Actions
    observation_wrappers: Channels
    context_pairs: PositiveInt
    canvas: Annotated[int, Field(ge=1, le=MAX_SIDE)]


class Episode(NamedTuple):
    task: Task  # only a name outside ARC, and where the recording has none
    pair: int  # among the task's demonstrations and then its test pairs; -1 if unknown
    player: str  # such as a seed, or a recording's file
    answer_shown: bool
    terminated: bool  # If not, it was truncated.
    steps: dict[str, np.ndarray]  # [T, ...], by their names in the file
    solved: int = -1  # 1 if it ended right, 0 if not, and -1 if that is unknown

    @property
    def grids(self) -> Pair:
        return (self.task.demonstrations + self.task.tests)[self.pair]

    def field(self, name: str) -> Any:
        """The array of this name, or a dict of those named `name_*`, or None."""
        parts = {
            key.removeprefix(f"{name}_"): values
            for key, values in self.steps.items()
            if key.startswith(f"{name}_") and key != "action_masks"
        }
        return self.steps.get(name, parts or None)


@dataclass(frozen=True)
class Dataset:
    episodes: Sequence[Episode]
    settings: ArcSettings | None  # Without them, the steps hold their observations.
    operations: tuple[str, ...] | None = None  # the actions' names, if they go by position
    env: Mapping[str, Any] | None = None  # on whole tasks, the keys of `env` that recorded it

    @property
    def num_steps(self) -> int:
        return sum(len(episode.steps["rewards"]) for episode in self.episodes)

    @property
    def tasks(self) -> list[Task]:
        return list({id(episode.task): episode.task for episode in self.episodes}.values())


def settings_of(env: Environment) -> ArcSettings | None:
    if not isinstance(env, ArcEnv):
        return None
    return ArcSettings(
        action=env.actions,
        observation_wrappers=env.channels,
        context_pairs=env.context_pairs,
        canvas=env.layout.n,
    )


def operations_of(env: Environment) -> tuple[str, ...] | None:
    """Of a bare environment whose action is a place in a list of operations."""
    return getattr(getattr(env, "operations", None), "names", None)


def named(name: str, values: Any) -> dict[str, np.ndarray]:
    """The inverse of `Episode.field`."""
    if isinstance(values, Mapping):
        return {f"{name}_{key}": np.array(part) for key, part in values.items()}
    return {} if values is None else {name: np.array(values)}


def transitions(seen: Mapping[str, Any], length: int) -> dict[str, np.ndarray]:
    """From what was seen before the first step and after each, what each step saw and led to."""
    steps: dict[str, np.ndarray] = {}
    for name, values in seen.items():
        steps |= named(name, jax.tree.map(lambda x: x[:length], values))
        steps |= named(f"next_{name}", jax.tree.map(lambda x: x[1 : length + 1], values))
    return steps


def to_arrays(dataset: Dataset) -> dict[str, Any]:
    episodes = dataset.episodes
    names = sorted(episodes[0].steps)
    arrays = {name: np.concatenate([each.steps[name] for each in episodes]) for name in names}
    lengths = np.array([len(episode.steps["rewards"]) for episode in episodes], np.int32)
    for name, ending in (("terminated", True), ("truncated", False)):
        arrays[name] = np.zeros(lengths.sum(), bool)
        arrays[name][lengths.cumsum() - 1] = [each.terminated == ending for each in episodes]
    raw = {id(task): {"name": task.name, **task.as_json()} for task in dataset.tasks}
    texts = {key: json.dumps(task, separators=(",", ":")) for key, task in raw.items()}
    places = {text: place for place, text in enumerate(dict.fromkeys(texts.values()))}
    settings = dataset.settings and dataset.settings.model_dump()
    arrays |= named("operations", dataset.operations)
    return arrays | {
        "episode_length": lengths,
        "episode_task": np.array([episode.task.name for episode in episodes]),
        "episode_task_index": np.array([places[texts[id(each.task)]] for each in episodes], "i4"),
        "episode_pair": np.array([episode.pair for episode in episodes], np.int32),
        "episode_source": np.array([episode.player for episode in episodes]),
        "episode_answer_shown": np.array([episode.answer_shown for episode in episodes]),
        "episode_solved": np.array([episode.solved for episode in episodes], np.int8),
        "tasks": np.array(f"[{','.join(places)}]"),
        "settings": np.array(json.dumps(settings)),
        "env": np.array(json.dumps(dataset.env)),
        "format_version": np.array(FORMAT_VERSION),
    }


def from_arrays(arrays: Mapping[str, Any]) -> Dataset:
    """Every data set enters here, and is checked."""
    if arrays["format_version"] > FORMAT_VERSION:
        raise ValueError(f"it has format_version {arrays['format_version']}. Upgrade arcbase")
    arrays = arrays if "tasks" in arrays else _with_episode_fields(arrays)
    settings = json.loads(str(arrays.get("settings", "null")))
    settings = settings and ArcSettings.check(settings, "settings")
    tasks = [
        parse_task(raw["name"], raw, raw["name"])
        if settings or raw.get("train")
        else Task(valid_text(raw["name"]), (), ())
        for raw in json.loads(str(arrays["tasks"]))
    ]
    steps, lengths = _checked_steps(arrays, settings), arrays["episode_length"]
    ends, sizes = lengths.cumsum(), {len(x) for x in (*steps.values(), arrays["terminated"])}
    if (lengths < 1).any() or sizes != {lengths.sum()} or (arrays["episode_task_index"] < 0).any():
        raise ValueError("its arrays do not agree with episode_length")
    columns = (arrays[f"episode_{n}"] for n in ("task_index", "pair", "source", "answer_shown"))
    outcomes = arrays.get("episode_solved", [-1] * len(lengths))
    episodes = [
        Episode(
            *(tasks[task], int(pair), valid_text(str(player)), bool(shown)),
            terminated=bool(arrays["terminated"][end - 1]),
            steps={name: x[start:end] for name, x in steps.items()},
            solved=int(solved),
        )
        for start, end, task, pair, player, shown, solved in zip(
            [0, *ends[:-1]], ends, *columns, outcomes, strict=True
        )
    ]
    on_pairs = [e for e in episodes if settings or (e.task.demonstrations and e.pair >= 0)]
    if any(each.pair < 0 or each.grids.output is None for each in on_pairs):
        raise ValueError("an episode plays a pair that has no output")
    operations = tuple(valid_text(str(name)) for name in arrays.get("operations", ()))
    return Dataset(
        episodes, settings, operations or None, json.loads(str(arrays.get("env", "null")))
    )


def to_plain_arrays(dataset: Dataset) -> dict[str, Any]:
    """As `evaluate --npz` writes a data set without settings, whose players are seeds."""
    arrays = to_arrays(dataset)
    seeds = [int(episode.player.removeprefix("seed ")) for episode in dataset.episodes]
    kept = {k: x for k, x in arrays.items() if not k.endswith(("settings", "env", "action_masks"))}
    return kept | {"episode_seed": np.array(seeds)}


def read_dataset(path: str | Path) -> Dataset:
    """It also opens what `evaluate --npz` writes."""
    with explained_damage(f"the data set {path}"), open(path, "rb") as file:
        return from_arrays(dict(np.lib.npyio.NpzFile(file)))


@contextmanager
def explained_damage(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # On damaged bytes, zipfile, NumPy and h5py raise a dozen kinds.
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        cause = getattr(error, "strerror", None) or str(cause) or type(error).__name__
        raise InputError(valid_text(f"Cannot read {what}: {cause.rstrip('.')}.")) from None


def checked_actions(steps: Mapping[str, np.ndarray], space: ActionSpace) -> dict[str, np.ndarray]:
    """Compiled code would clamp a bad index without a word."""
    allowed: dict[str, Any] = {"action": range(space.size)} if isinstance(space, Discrete) else {}
    if isinstance(space, GridSpace):
        places = {f"action_{x}": range(space.canvas) for x in getattr(space, "coordinates", ())}
        allowed = {"action_operation": space.operations}
        allowed |= places or {"action_selection": range(2)}
    for name, values in allowed.items():
        shape = space.open_mask().shape[:2] if name == "action_selection" else ()
        if steps[name].shape[1:] != shape or not np.isin(steps[name], values).all():
            raise ValueError(f"{name} has a value outside the action space")
    return {name: steps[name] for name in allowed}


def _with_episode_fields(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Before format 4, `evaluate --npz` stored only the names of the tasks."""
    names, places = np.unique(arrays["episode_task"], return_inverse=True)
    return dict(arrays) | {
        "episode_task_index": places,
        "episode_pair": np.full(len(places), -1),
        "episode_source": [f"seed {seed}" for seed in arrays["episode_seed"]],
        "episode_answer_shown": np.full(len(places), arrays.get("answer_shown", False)),
        "tasks": json.dumps([{"name": str(name)} for name in names]),
    }


def _checked_steps(arrays: Mapping[str, Any], settings: ArcSettings | None) -> dict[str, Any]:
    steps = {"rewards": arrays["rewards"]}
    if settings:
        space = SPACES[settings.action.mode](settings.canvas, settings.action.operations, ())
        steps |= checked_actions(arrays, space)
    else:
        steps |= {name: x for name, x in arrays.items() if name.startswith((*_SEEN, "action"))}
        for name in ("observations", "action"):
            if not any(key.startswith(name) and key != "action_masks" for key in steps):
                raise KeyError(name)
        if np.ndim(steps.get("action", 0)) == 1 and "action_masks" in steps:
            checked_actions(steps, Discrete(steps["action_masks"].shape[-1]))
    for name, values in steps.items():
        if not np.isfinite(values).all() or (name == "rewards" and values.ndim != 1):
            raise ValueError(f"{name} has a value that is no finite number")
        own = name.removeprefix("next_")
        if name.startswith(_SEEN) and steps[own].shape != steps[f"next_{own}"].shape:
            raise ValueError(f"{own} and next_{own} differ in shape")
    flags = "action_selection", "action_masks", "next_action_masks"
    return {name: x.astype(bool) if name in flags else x for name, x in steps.items()}
