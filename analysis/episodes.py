"""Draws an ARC episode as a PNG strip and as a GIF."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from arcbase.analysis.palette import COLOURS

_MARGIN, _LINE, _COLUMNS = 10, 17, 8  # pixels, pixels, panels in a row of the strip


@dataclass(frozen=True)
class Replay:
    """T steps. Grids cover the canvas, and are -1 outside their live area."""

    title: str
    answer_shown: bool
    correct: bool
    target: np.ndarray
    grids: np.ndarray  # [T + 1, H, W]: the input, then the grid after each step
    selections: Sequence[np.ndarray]
    operations: Sequence[str]
    rewards: Sequence[float]


def save_replay(replay: Replay, folder: Path, name: str) -> list[Path]:
    """Writes NAME.png and NAME.gif, and returns their paths."""
    given = [_panel(replay.grids[0], "input"), _panel(replay.target, "target")]
    parts = replay.grids[1:], replay.operations, replay.rewards, replay.selections
    steps = [
        _panel(grid, f"{number}. {operation}\nreward {reward:+.3f}", selection)
        for number, (grid, operation, reward, selection) in enumerate(zip(*parts, strict=True), 1)
    ]
    answer = "answer shown" if replay.answer_shown else "answer hidden"
    heading = f"{replay.title}\n{answer}; {'right' if replay.correct else 'wrong'} at the end"

    strip, animation = folder / f"{name}.png", folder / f"{name}.gif"
    _sheet(heading, given + steps).save(strip)
    start = _panel(replay.grids[0], "start")
    frames = [_sheet(heading, [*given, step]) for step in [start, *steps]]
    milliseconds = [max(100, min(700, 10_000 // len(steps)))] * len(steps) + [2000]
    frames[0].save(
        animation, save_all=True, append_images=frames[1:], duration=milliseconds, loop=0
    )
    return [strip, animation]


def _panel(grid: np.ndarray, caption: str, selection: np.ndarray | None = None) -> Image.Image:
    cell = max(8, 150 // len(grid))
    side = cell * len(grid)
    image = Image.new("RGB", (side + _MARGIN, side + _MARGIN + 2 * _LINE), "white")
    draw = ImageDraw.Draw(image)
    for (row, column), colour in np.ndenumerate(grid):
        square = column * cell, row * cell, (column + 1) * cell, (row + 1) * cell
        fill, outline = (COLOURS[colour], "#555555") if colour >= 0 else ("#E4E4E4", None)
        draw.rectangle(square, fill, outline)
    for row, column in np.argwhere(selection) if selection is not None else ():
        # White inside black shows on every colour.
        x, y, inset = (column + 0.5) * cell, (row + 0.5) * cell, cell / 4
        draw.ellipse((x - inset, y - inset, x + inset, y + inset), "white", "black")
    draw.text((0, side + 3), caption, "black", ImageFont.load_default(13), spacing=3)
    return image


def _sheet(heading: str, panels: Sequence[Image.Image]) -> Image.Image:
    font, (width, height) = ImageFont.load_default(14), panels[0].size
    columns, top = min(len(panels), _COLUMNS), 2 * (_MARGIN + _LINE)
    text_width = max(int(font.getlength(line)) for line in heading.splitlines()) + _MARGIN
    size = _MARGIN + max(columns * width, text_width), top + height * -(-len(panels) // columns)
    sheet = Image.new("RGB", size, "white")
    ImageDraw.Draw(sheet).text((_MARGIN, _MARGIN), heading, "black", font)
    for index, panel in enumerate(panels):
        sheet.paste(panel, (_MARGIN + index % columns * width, top + index // columns * height))
    return sheet
