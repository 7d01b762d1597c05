"""Draws an ARC episode as a PNG strip and as a GIF."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from arcbase.envs.tasks.attempts import Attempt, wrong_cells
from arcbase.envs.tasks.drawing import COLOURS, LINES, PADDING, live
from arcbase.envs.tasks.files import MAX_SIDE, Task, padded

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


@dataclass(frozen=True)
class ProgramReplay:
    """T actions on all P pairs of a task, of which the demonstrations come first."""

    title: str
    correct: bool  # on every pair whose output is known
    actions: Sequence[str]
    num_demonstrations: int
    grids: np.ndarray  # [P, T + 1, H, W]
    layers: np.ndarray  # likewise, and -1 where no cell is selected
    outputs: np.ndarray  # [P, H, W]
    rests_on: str  # what is hand-made, in words for the heading

    @classmethod
    def of(
        cls, task: Task, actions: Sequence[str], grids: np.ndarray, layers: np.ndarray, parts: str
    ) -> "ProgramReplay":
        """An output that is larger than the grids' canvas is wrong, and is not drawn."""
        known, canvas = [pair.output for pair in task.demonstrations + task.tests], grids.shape[-1]
        fitting = (x if x is not None and max(x.shape) <= canvas else None for x in known)
        outputs = np.array([padded(output, canvas) for output in fitting])
        ends = zip(grids[:, -1], known, strict=True)
        right = all(output is None or np.array_equal(live(x), output) for x, output in ends)
        shown = len(task.demonstrations)
        return cls(task.name, right, actions, shown, grids, layers, outputs, f", hand-made {parts}")

    def grids_after(self, step: int = -1) -> list[np.ndarray]:
        """Of every pair, without padding. Step 0 has the inputs."""
        return [*map(live, self.grids[:, step])]

    def wrong_cells(self, step: int = -1) -> list[int | None]:
        """Of each demonstration."""
        outputs = map(live, self.outputs[: self.num_demonstrations])
        return [*map(wrong_cells, self.grids_after(step), outputs)]

    @property
    def fits(self) -> bool:
        return all(count == 0 for count in self.wrong_cells())

    def verdict(self) -> list[str]:
        return ["right" if self.correct else "wrong"]

    def picture(self) -> Image.Image:
        """A row for each pair. The layer lies over the grid, with a dot on each of its cells."""
        n = np.argwhere((self.grids >= 0).any((0, 1)) | (self.outputs >= 0).any(0)).max() + 1
        shown, panels = np.where(self.layers >= 0, self.layers, self.grids)[..., :n, :n], []
        steps = [textwrap.fill(f"{i}. {name}", 24) for i, name in enumerate(self.actions, 1)]
        for pair, (grids, layers) in enumerate(zip(shown, self.layers[..., :n, :n], strict=True)):
            kind = "input" if pair < self.num_demonstrations else "test input"
            panels += [panel(grids[0], kind), *map(panel, grids[1:], steps, layers[1:] >= 0)]
            panels.append(panel(self.outputs[pair, :n, :n], "output"))
        heading = f"{self.title}\nanswer hidden{self.rests_on}; {self.verdict()[0]}"
        return sheet(heading, panels, len(steps) + 2)


def answer_replay(task: Task, attempt: Attempt) -> ProgramReplay:
    """Of a solver that has no steps to show: the test inputs, and then its answers."""
    steps = zip(task.tests, attempt.grids, strict=True)
    grids = np.array([[padded(x, MAX_SIDE) for x in (pair.input, grid)] for pair, grid in steps])
    outputs = np.array([padded(pair.output, MAX_SIDE) for pair in task.tests])
    right = bool((grids[:, 1] == outputs)[outputs[:, 0, 0] >= 0].all())
    words = [", ".join(attempt.program or ["answer"])]
    return ProgramReplay(task.name, right, words, 0, grids, np.full_like(grids, -1), outputs, "")


def save_replay(replay: Replay | ProgramReplay, folder: Path, name: str) -> list[Path]:
    """Writes NAME.png, and for one pair NAME.gif, and returns their paths."""
    if isinstance(replay, ProgramReplay):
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
