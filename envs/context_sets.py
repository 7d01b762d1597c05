"""The `env.context` settings, and the checked sets of contexts that they describe."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.interface import Feature
from arcbase.envs.settings import Settings

MAX_CONTEXTS = 10_000

type Id = Annotated[str, Field(coerce_numbers_to_str=True)]


class SetConfig(Settings):
    contexts: Annotated[dict[Id, dict[str, float]], Field(min_length=1)] | None = None
    ranges: Annotated[dict[str, tuple[float, float]], Field(min_length=1)] | None = None
    num_contexts: Annotated[int, Field(ge=1, le=MAX_CONTEXTS)] | None = None


class ContextConfig(Settings):
    train: SetConfig = SetConfig()
    evaluation: SetConfig = SetConfig()
    seed: NonNegativeInt = 0
    selection: Literal["round_robin", "random"] = "round_robin"
    hide_context: bool = False
    dict_observation_space: bool = False
    state_context_features: Literal["changing_context_features"] | tuple[str, ...] | None = None
    normalise: bool = True
    noise: NonNegativeFloat = 0.0


class ContextSet(NamedTuple):
    """An episode draws each feature between `low` and `high`, which a fixed context makes equal."""

    ids: tuple[str, ...]
    low: np.ndarray  # [K, F]
    high: np.ndarray  # [K, F]
    named: np.ndarray  # bool[F], the features that the set mentions

    def describe(self, features: Mapping[str, Feature]) -> dict[str, dict[str, object]]:
        return {
            name: {
                feature: low if low == high else [low, high]
                for feature, named, low, high in zip(features, self.named, *two, strict=True)
                if named
            }
            for name, *two in zip(self.ids, self.low.tolist(), self.high.tolist(), strict=True)
        }


def build_set(
    config: SetConfig, features: Mapping[str, Feature], key: str, rng: np.random.Generator
) -> ContextSet:
    """`key` is where `config` stands, for messages."""
    if config.contexts and config.ranges:
        raise InputError(f"{key} has both contexts and ranges. Give one of them.")
    if config.num_contexts and not config.ranges:
        raise InputError(f"{key}.num_contexts needs {key}.ranges to sample from.")
    if len(config.contexts or ()) > MAX_CONTEXTS:
        raise InputError(f"{key}.contexts has more than the limit of {MAX_CONTEXTS:,}.")

    def row(context: Mapping[str, float], where: str) -> list[float]:
        for name, value in context.items():
            _check_value(features, name, value, where)
        return [float(context.get(name, feature.default)) for name, feature in features.items()]

    if config.ranges is None:
        contexts = config.contexts or {"default": {}}
        table = np.array([row(each, f"{key}.contexts.{name}") for name, each in contexts.items()])
        named = [any(feature in each for each in contexts.values()) for feature in features]
        return ContextSet(tuple(contexts), table, table, np.array(named))

    ends = ({name: two[end] for name, two in config.ranges.items()} for end in range(2))
    low, high = (np.array([row(each, f"{key}.ranges")]) for each in ends)
    for name, (start, stop) in config.ranges.items():
        if start > stop:
            raise InputError(f"{key}.ranges.{name} must be [low, high], not [{start}, {stop}].")
    in_ranges = np.isin([*features], [*config.ranges])
    if config.num_contexts is None:
        return ContextSet(("sampled",), low, high, in_ranges)
    whole = np.array([feature.whole for feature in features.values()])
    table = rng.uniform(low, high + whole, (config.num_contexts, len(features)))
    table = np.where(whole, np.floor(table), table)
    return ContextSet(tuple(map(str, range(len(table)))), table, table, in_ranges)


def shown_features(
    config: ContextConfig, features: Mapping[str, Feature], train: ContextSet
) -> tuple[int, ...]:
    """The columns that an observation has. They follow from the training set alone."""
    wanted = config.state_context_features
    if wanted == "changing_context_features":
        columns = np.flatnonzero(train.high.max(0) > train.low.min(0)).tolist()
    else:
        names = features if wanted is None else wanted
        for name in names:
            _check_name(features, name, "env.context.state_context_features")
        columns = [[*features].index(name) for name in names]
    return () if config.hide_context else tuple(columns)


def _check_name(features: Mapping[str, Feature], name: str, where: str) -> None:
    if name not in features:
        raise InputError(f"{where}: unknown feature '{name}'.{near_matches(name, features)}")


def _check_value(features: Mapping[str, Feature], name: str, value: float, where: str) -> None:
    _check_name(features, name, where)
    _, low, high, whole = features[name]
    if not low <= value <= high or (whole and value % 1):
        kind = "a whole number " * whole
        raise InputError(f"{where}: {name}={value:g} must be {kind}from {low:g} to {high:g}.")
