"""Writes a data set, by the rule for outputs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from arcbase.envs.datasets.episodes import Dataset, to_arrays
from arcbase.experiment.storage.outputs import DATASET, check_outputs, writing


def write_dataset(path: str | Path, dataset: Dataset) -> None:
    check_outputs([(Path(path), DATASET)])
    write_arrays(Path(path), to_arrays(dataset))


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """After a kill or a full disk, the file is either the old one or the new one."""
    draft = path.with_name(f".{path.name}.tmp")
    with writing(path):
        try:
            with draft.open("wb") as file:
                np.savez_compressed(file, **arrays)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
