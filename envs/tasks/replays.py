"""Draws an ARC episode as a PNG strip and as a GIF."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from arcbase.envs.tasks.drawing import COLOURS, LINES, PADDING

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

    def without_loop(self) -> "Replay":
        """Without the last steps, if each only repeats an earlier one from the same grid."""
        firsts: dict[tuple[bytes, str, bytes], int] = {}
        for step, operation in enumerate(self.operations):
            done = self.grids[step].tobytes(), operation, self.selections[step].tobytes()
            firsts.setdefault(done, step)
        count = max(firsts.values()) + 1
        names = "selections", "operations", "rewards"
        kept = {name: getattr(self, name)[:count] for name in names}
        return replace(self, grids=self.grids[: count + 1], **kept)

    def cropped(self) -> "Replay":
        """On the smallest canvas that holds it."""
        n = np.argwhere((self.grids >= 0).any(0) | (self.target >= 0)).max() + 1
        selections = [cells[:n, :n] for cells in self.selections]
        grids, target = self.grids[:, :n, :n], self.target[:n, :n]
        return replace(self, target=target, grids=grids, selections=selections)

    def verdict(self) -> list[str]:
        """How it ended, and then what else went amiss."""
        same_size = ((self.grids[-1] >= 0) == (self.target >= 0)).all()
        end = "right" if self.correct else "wrong cells" if same_size else "wrong size"
        words = [end if (self.target >= 0).any() else "no known output"]
        words += ["looped"] * (len(self.without_loop().rewards) < len(self.rewards))
        return words + ["never submitted"] * (self.operations[-1] != "submit")


def save_replay(replay: Any, folder: Path, name: str) -> list[Path]:
    """Writes NAME.png, and unless it is a `ProgramReplay` NAME.gif, and returns their paths."""
    if not isinstance(replay, Replay):
        replay.picture().save(picture := folder / f"{name}.png")
        return [picture]
    heading, given, steps = _parts(replay)
    picture, animation = folder / f"{name}.png", folder / f"{name}.gif"
    sheet(heading, given + steps).save(picture)
    start = panel(replay.grids[0], "start")
    frames = [sheet(heading, [*given, step]) for step in [start, *steps]]
    milliseconds = [max(100, min(700, 10_000 // len(steps)))] * len(steps) + [2000]
    frames[0].save(
        animation, save_all=True, append_images=frames[1:], duration=milliseconds, loop=0
    )
    return [picture, animation]


def is_replay(path: Path) -> bool:
    """Whether its first grid begins where ours does. A GIF's palette shifts colours a little."""
    top = 2 * (_MARGIN + _LINE)
    with Image.open(path) as image:
        box = _MARGIN - 1, top - 1, _MARGIN + 8, top + 1
        corner = np.array(image.crop(box).convert("L"), int)
    wanted = np.full(corner.shape, 255)
    wanted[1, 1:] = ImageColor.getcolor(LINES, "L")
    return bool(abs(corner - wanted).max() <= 8)


def strip(replay: Replay) -> Image.Image:
    heading, given, steps = _parts(replay)
    return sheet(heading, given + steps)


def _parts(replay: Replay) -> tuple[str, list[Image.Image], list[Image.Image]]:
    short = replay.without_loop()
    given = [panel(replay.grids[0], "input"), panel(replay.target, "target")]
    parts = short.grids[1:], short.operations, short.rewards, short.selections
    steps = [
        panel(grid, f"{number}. {operation}\nreward {reward:+.3f}", selection)
        for number, (grid, operation, reward, selection) in enumerate(zip(*parts, strict=True), 1)
    ]
    answer = "answer shown" if replay.answer_shown else "answer hidden"
    heading = f"{replay.title}\n{answer}; {', '.join(replay.verdict())}"
    if repeats := len(replay.rewards) - len(steps):
        heading += f"; {repeats} more steps only repeat these"
        steps.append(panel(replay.grids[-1], "the end, as scored"))
    return heading, given, steps


def panel(grid: np.ndarray, caption: str, selection: np.ndarray | None = None) -> Image.Image:
    cell = max(8, 150 // len(grid))
    side = cell * len(grid)
    image = Image.new("RGB", (side + _MARGIN, side + _MARGIN + 2 * _LINE), "white")
    draw = ImageDraw.Draw(image)
    for (row, column), colour in np.ndenumerate(grid):
        square = column * cell, row * cell, (column + 1) * cell, (row + 1) * cell
        fill, outline = (COLOURS[colour], LINES) if colour >= 0 else (PADDING, None)
        draw.rectangle(square, fill, outline)
    for row, column in np.argwhere(selection) if selection is not None else ():
        # White inside black shows on every colour.
        x, y, inset = (column + 0.5) * cell, (row + 0.5) * cell, cell / 4
        draw.ellipse((x - inset, y - inset, x + inset, y + inset), "white", "black")
    draw.text((0, side + 3), caption, "black", ImageFont.load_default(13), spacing=3)
    return image


def sheet(heading: str, panels: Sequence[Image.Image], columns: int = _COLUMNS) -> Image.Image:
    font, (width, height) = ImageFont.load_default(14), panels[0].size
    columns, top = min(len(panels), columns), 2 * (_MARGIN + _LINE) if heading else _MARGIN
    text_width = max(int(font.getlength(line)) for line in heading.split("\n")) + _MARGIN
    size = _MARGIN + max(columns * width, text_width), top + height * -(-len(panels) // columns)
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).text((_MARGIN, _MARGIN), heading, "black", font)
    for index, part in enumerate(panels):
        image.paste(part, (_MARGIN + index % columns * width, top + index // columns * height))
    return image
