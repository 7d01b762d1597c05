"""Data sets to and from Minari's local store, which is $MINARI_DATASETS_PATH or ~/.minari.

There an action is as our Gymnasium ids take it. What we know of an episode is in its `infos`, and
the tasks and settings are in the `env_spec`, since `combine_datasets` keeps nothing else.
"""

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from arcbase.envs import gym_arc
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.operations import OPERATION_NAMES
from arcbase.envs.datasets.episodes import (
    Dataset,
    Episode,
    explained_damage,
    from_arrays,
    named,
    settings_of,
    to_arrays,
    transitions,
)
from arcbase.envs.datasets.matching import Matcher
from arcbase.envs.errors import InputError
from arcbase.envs.tasks.files import Task, tasks_in_memory, valid_text

try:
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
except ImportError:
    raise InputError("Minari is an extra. Install it with: pip install '.[minari]'") from None


def export(dataset: Dataset, whole_episodes: Iterable[Episode], name: str) -> None:
    """`whole_episodes` are the data set's, with their observations and masks."""
    try:
        parse_dataset_id(name)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} is no Minari id. One has a version, as arc/mine-v0 has."
        ) from None
    names: dict[int, str] = {}  # A spec's tasks need different ones.
    for number, task in enumerate(dataset.tasks):
        taken = dataset.settings and task.name in names.values()
        names[id(task)] = f"{task.name} ({number})" if taken else task.name
    buffers = (_buffer(dataset, each, names[id(each.task)]) for each in whole_episodes)
    first: Any = next(buffers)
    about: dict[str, Any] = {"env": _spec(dataset, names)} if dataset.settings else _spaces(first)
    try:
        with warnings.catch_warnings(action="ignore"):  # It asks for an author and a link.
            episodes: Any = chain([first], buffers)
            made = minari.create_dataset_from_buffers(name, episodes, jpeg_encoding=False, **about)
    except ValueError as error:
        raise InputError(valid_text(str(error))) from None
    labels = {"operations": dataset.operations or (), "env": json.dumps(dataset.env)}
    made.storage.update_metadata({"arcbase": json.dumps(labels)})


def imported(name: str) -> Dataset:
    """One that another program wrote may have arrays, or dicts of them, as its spaces."""
    with explained_damage(f"the Minari data set {name}"):
        stored = minari.load_dataset(name)
        for space in (stored.observation_space, stored.action_space):
            parts = space.values() if isinstance(space, spaces.Dict) else [space]
            if any(part.shape is None for part in parts):
                raise ValueError(f"its space {space} is no array, nor a dict of arrays")
        # Any operations and `env`. An export of format 2 has all but its steps here.
        labels = json.loads(stored.storage.metadata.get("arcbase", "{}"))
        labels = {key: np.array(values) for key, values in labels.items()}
        dataset = _on_its_tasks(_episodes(stored, name), stored.env_spec)
        if dataset is None:
            _check_operations(stored.action_space)
            observed = labels.get("settings", "null") == "null"
            dataset = Dataset([*_episodes(stored, name, observed)], None)
        if not dataset.episodes:
            raise ValueError("it has no episodes")
        return from_arrays(to_arrays(dataset) | labels)


def _spec(dataset: Dataset, names: Mapping[int, str]) -> EnvSpec:
    assert dataset.settings is not None
    tasks = {names[id(task)]: task.as_json() for task in dataset.tasks}
    limit = max(gym_arc.STEP_LIMIT, *(len(each.steps["rewards"]) for each in dataset.episodes))
    settings = {"scenario": tasks, **dataset.settings.model_dump()}
    return replace(gymnasium.spec("arcbase/ARC-v0"), kwargs=settings, max_episode_steps=limit)


def _spaces(first: Any) -> dict[str, spaces.Space]:
    def box(values: Any) -> spaces.Space:
        """As wide as the type allows."""
        if isinstance(values, dict):
            return spaces.Dict({name: box(part) for name, part in values.items()})
        kind, shape = values.dtype, values.shape[1:]
        if np.issubdtype(kind, np.integer):
            return spaces.Box(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind.type)
        low, high = (0, 1) if kind == np.bool_ else (-np.inf, np.inf)
        return spaces.Box(low, high, shape, kind.type)

    masks = first.infos.get("action_mask")
    discrete = masks is not None and np.ndim(first.actions) == 1
    actions = spaces.Discrete(masks.shape[-1]) if discrete else box(first.actions)
    return {"observation_space": box(first.observations), "action_space": actions}


def _buffer(dataset: Dataset, episode: Episode, task_name: str) -> EpisodeBuffer:
    def with_last(name: str) -> Any:
        two = episode.field(name), episode.field(f"next_{name}")
        return jax.tree.map(lambda before, after: np.concatenate([before, after[-1:]]), *two)

    reward, actions = episode.field("rewards"), episode.field("action")
    if dataset.settings:
        actions = {name: part.astype(np.int8) for name, part in actions.items()}
        allowed = dataset.settings.action.operations
        actions["operation"] = np.searchsorted(allowed, actions["operation"])
    labels = {"task_name": task_name, "pair": episode.pair, "solved_episode": episode.solved}
    labels |= {"source": episode.player, "answer_shown": episode.answer_shown}
    infos = {name: [label] * (len(reward) + 1) for name, label in labels.items()}
    last: Any = np.arange(len(reward)) == len(reward) - 1
    return EpisodeBuffer(
        observations=with_last("observations"),
        actions=actions,
        rewards=reward,
        terminations=last & episode.terminated,
        truncations=last & (not episode.terminated),
        infos=infos | named("action_mask", with_last("action_masks")),
    )


def _episodes(stored: Any, name: str, observed: bool = True) -> Iterator[Episode]:
    """Each with a task that is only a name."""
    for each in stored.iterate_episodes():
        infos, terminated, length = each.infos or {}, bool(each.terminations[-1]), len(each.rewards)
        seen = {"observations": each.observations, "action_masks": infos.get("action_mask")}
        if any(len(x) == length for x in jax.tree.leaves(seen)):
            # What the last step led to is missing. It is of no use after a termination.
            seen = jax.tree.map(lambda x: np.concatenate([x, x[-1:]]), seen)
            length -= not terminated
        steps = named("action", each.actions) | named("rewards", each.rewards)
        steps = {key: x[:length] for key, x in steps.items()}
        steps |= transitions(seen, length) if observed else {}
        task = Task(_label(infos, "task_name", name), (), ())
        pair, shown = _label(infos, "pair", -1), _label(infos, "answer_shown", False)
        if length:
            player = _label(infos, "source", f"episode {each.id}")
            solved = _label(infos, "solved_episode", -1)
            yield Episode(task, pair, player, shown, terminated, steps, solved)


def _label(infos: Mapping[str, Any], key: str, default: Any) -> Any:
    value = infos[key][0] if key in infos else default
    return type(default)(value.decode() if isinstance(value, bytes) else value)


def _check_operations(space: Any) -> None:
    """An operation's place among those allowed is its id only if all are."""
    operations = space.spaces.get("operation") if isinstance(space, spaces.Dict) else None
    if isinstance(operations, spaces.Discrete) and operations.n < len(OPERATION_NAMES):
        raise ValueError(
            f"nothing says which {operations.n} operations it has. Record an environment "
            "from gymnasium.make, without augmentation or wrappers"
        )


def _on_its_tasks(episodes: Iterable[Episode], spec: EnvSpec | None) -> Dataset | None:
    """If the spec is ARC's, and it is sure on which of its pairs each episode was played."""
    if spec is None or spec.namespace != "arcbase" or spec.additional_wrappers:
        return None
    if "name" in spec.kwargs:  # of whole tasks
        return None
    try:
        env = gymnasium.make(spec).get_wrapper_attr("arc")
    except InputError:  # Its task files may be elsewhere now.
        return None
    scenario = spec.kwargs.get("scenario")
    tasks = tasks_in_memory(scenario) if isinstance(scenario, Mapping) else env.tasks
    by_name, matcher, played = {task.name: task for task in tasks}, Matcher(tasks), []
    for episode in episodes:
        if episode.pair >= 0:
            places = [(by_name[episode.task.name], episode.pair)]
        else:
            places = matcher.by_observation(episode, env.channel_names())
            episode = episode._replace(answer_shown=env.channels.answer_grid)
        named_so = [place for place in places if place[0].name == episode.task.name]
        outputs = [(task.demonstrations + task.tests)[i].output for task, i in named_so or places]
        if not places or not all(np.array_equal(each, outputs[0]) for each in outputs):  # type: ignore[arg-type]
            return None
        steps = _arc_actions(episode.field("action"), env) | {"rewards": episode.steps["rewards"]}
        played.append(episode._replace(task=places[0][0], pair=places[0][1], steps=steps))
    return Dataset(played, settings_of(env))


def _arc_actions(actions: Any, env: ArcEnv) -> dict[str, np.ndarray]:
    """With each operation's id, in place of its place among those allowed."""
    space: Any = env.action_space(None)  # type: ignore[arg-type]
    if not isinstance(actions, dict):
        shape = len(space.operations), *[space.canvas] * len(space.coordinates)
        fields = "operation", *space.coordinates
        actions = dict(zip(fields, np.unravel_index(actions, shape), strict=True))
    if not np.isin(actions["operation"], range(len(space.operations))).all():
        raise ValueError("action_operation has a value outside the action space")
    return named("action", actions | {"operation": np.take(space.operations, actions["operation"])})
