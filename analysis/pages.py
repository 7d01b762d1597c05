"""What the two self-contained pages share: grids as rows of digits, in JSON that a script draws."""

import base64
import gzip
import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np

from arcbase.envs.tasks.drawing import COLOURS, live
from arcbase.envs.tasks.program_replays import ProgramReplay


def page(name: str, data: Mapping[str, Any]) -> str:
    text = json.dumps({**data, "colours": COLOURS}, allow_nan=False).replace("<", "\\u003c")
    head, middle, tail = (files(__package__) / f"{name}.html").read_text("utf-8").split("@@")
    return head + text + middle + (files(__package__) / "pages.js").read_text("utf-8") + tail


def packed(episode: Mapping[str, Any]) -> str:
    """The page unpacks an episode when it is opened."""
    text = json.dumps(episode, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()


def rows(grid: np.ndarray | None, like: np.ndarray | None = None) -> list[str] | None:
    """Without the padding, which is that of `like` for a layer. None if there are no cells."""
    if grid is None:
        return None
    height, width = live(grid if like is None else like).shape
    return [
        (row + ord("0")).astype(np.uint8).tobytes().decode() for row in grid[:height, :width]
    ] or None


def packed_program(replay: ProgramReplay) -> str:
    shown, pairs = replay.num_demonstrations, []
    for place, (grids, layers) in enumerate(zip(replay.grids, replay.layers, strict=True)):
        name = f"demonstration {place + 1}" if place < shown else f"test {place - shown + 1}"
        frames = {"grids": [*map(rows, grids)], "layers": [*map(rows, layers, grids)]}
        pairs.append({"name": name, "target": rows(replay.outputs[place]), **frames})
    return packed({"pairs": pairs, "steps": [{"action": words} for words in replay.actions]})
