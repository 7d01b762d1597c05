"""Episodes end to end in one .npz file. docs/runs.md has the format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np


def episode_arrays(batch: Any, index: int, names: Sequence[str], seed: int) -> dict[str, Any]:
    """One episode, as arrays to join end to end with those of the others."""
    length = int(batch.metrics["episode_length"][index])
    last, truncated = np.arange(length) == length - 1, batch.metrics["was_truncated"][index]

    def named(name: str, values: Any, start: int = 0) -> dict[str, np.ndarray]:
        parts = (
            {f"_{k}": v for k, v in values.items()} if isinstance(values, dict) else {"": values}
        )
        return {name + k: v[index, start : start + length].copy() for k, v in parts.items()}

    return {
        **named("observations", batch.observation),
        **named("next_observations", batch.observation, 1),
        **named("action", batch.action),
        **named("rewards", batch.reward),
        "terminated": last & ~truncated,
        "truncated": last & truncated,
        "episode_length": [length],
        "episode_task": [str(names[batch.episode_index[index]])],
        "episode_seed": [seed],
    }


def write_episodes(
    path: Path, episodes: Sequence[Mapping[str, Any]], facts: Mapping[str, Any]
) -> None:
    arrays = {key: np.concatenate([each[key] for each in episodes]) for key in episodes[0]}
    contents: dict[str, Any] = arrays | {k: v for k, v in facts.items() if np.isscalar(v)}
    with path.open("wb") as file:
        np.savez_compressed(file, **contents)
