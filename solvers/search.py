"""Beam search for one sequence of box actions that turns every input into its output. Not RL."""

import itertools
from dataclasses import dataclass, replace
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field

from arcbase.agents.solver import Solver
from arcbase.envs.arc.build import ArcConfig
from arcbase.envs.arc.canvases import own_canvas
from arcbase.envs.arc.config import Channels
from arcbase.envs.arc.environment import ArcEnv, ArcParams, ArcState
from arcbase.envs.arc.operations import Op
from arcbase.envs.errors import InputError
from arcbase.envs.families import EnvSettings
from arcbase.envs.jit import jit
from arcbase.envs.spaces import BoxSpace
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.drawing import live
from arcbase.envs.tasks.files import Pair, Task, padded

type Program = list[list[int]]  # each action's operation, top, left, bottom and right


@dataclass(frozen=True, kw_only=True)
class Search(Solver):
    """An update tries one more action after each sequence of the beam, which is best first."""

    beam_width: int
    max_length: Annotated[int, Field(ge=1, le=100)]
    num_boxes: Annotated[int, Field(ge=1, le=4096)]

    def check(self) -> None:
        if getattr(self.env, "name", None) == "arc_task":
            raise InputError("agent=search is for env=arc. On env=arc_task, use agent=blind.")
        actions = check_plain_tasks(self.env, "agent=search").action
        if actions.mode != "bbox" or len(actions.operations) != len(actions.names):
            raise InputError("agent=search needs env.action.mode=bbox and all the operations.")
        if not 2 <= self.beam_width <= len(actions.names):
            raise InputError(f"agent.beam_width must be from 2 to {len(actions.names)}.")

    def __call__(self, task: Task, seed: int) -> list[Attempt]:
        canvas = min(own_canvas(task.side), max(task.side, self.env.answer_side or 1))
        # The pairs are passed as arguments, so one compiled program serves any number of them.
        settings = self.env.model_copy(update={"observation_wrappers": Channels()})
        one_pair = replace(task, demonstrations=task.demonstrations[:1], tests=())
        built: Any = settings.for_evaluation([one_pair], canvas)
        rng, names = np.random.default_rng(seed), built[0].actions.names

        def after(program: Program, pair: Pair) -> tuple[np.ndarray, np.ndarray]:
            spare = [[Op.SUBMIT, 0, 0, 0, 0]] * (self.max_length - len(program))
            grids = (padded(grid, canvas) for grid in pair)
            return jax.device_get(
                _after(*built, np.array(program + spare, np.int32), boxes, *grids)
            )

        def mean_similarity(program: Program) -> np.ndarray:
            each = (after(program, pair)[1].astype(float) for pair in task.demonstrations)
            return sum(each) / len(task.demonstrations)  # type: ignore[return-value]

        beam: list[tuple[Program, float]] = [([], 0.0)]
        for _ in range(self.num_updates):
            boxes, programs = self._boxes(canvas, rng), [program for program, _ in beam]
            similarity = np.array([*map(mean_similarity, programs)])
            beam = self._extended(programs, boxes, similarity, canvas)
            if beam[0][1] == 1:
                break
        return [
            Attempt(
                [live(after(program, pair)[0]) for pair in task.tests],
                [f"{names[op]} from ({a}, {b}) to ({c}, {d})" for op, a, b, c, d in program],
                fits=similarity == 1,
                metrics={"final_similarity_mean": similarity},
            )
            for program, similarity in beam
        ]

    def _extended(
        self, programs: list[Program], boxes: np.ndarray, similarity: np.ndarray, canvas: int
    ) -> list[tuple[Program, float]]:
        """The next beam, from the similarity after each further action: f64[beam, A, boxes]."""
        edits = np.arange(similarity.shape[1]) != Op.SUBMIT
        lengths = np.add.outer([*map(len, programs)], edits)[..., None]
        # Among equals, a short sequence and a large box are likelier to suit a new input.
        area = (boxes[:, 2:] - boxes[:, :2] + 1).prod(-1) / canvas**2
        scores = np.where(lengths <= self.max_length, similarity + 1e-5 * (area - 2 * lengths), -1)

        # The best sequence for each last operation, so that the beam is not full of one idea.
        best, beam = scores.max((0, 2)), []
        for operation in np.argsort(-best, stable=True)[: min(self.beam_width, (best > -1).sum())]:
            parent, box = divmod(scores[:, operation].argmax(), len(boxes))
            action = [[int(operation), *boxes[box].tolist()]] if edits[operation] else []
            beam.append((programs[parent] + action, float(similarity[parent, operation, box])))
        return beam

    def _boxes(self, canvas: int, rng: np.random.Generator) -> np.ndarray:
        """All the boxes, or a sample that favours those that reach the edges."""
        spans = np.array([*itertools.combinations_with_replacement(range(canvas), 2)], np.int32)
        edges = 2.0 * (spans == [0, canvas - 1]).sum(-1)
        noise = rng.gumbel(size=(len(spans), len(spans))) + edges + edges[:, None]
        rows, columns = divmod(np.sort(np.argsort(-noise, None)[: self.num_boxes]), len(spans))
        return np.stack([spans[rows], spans[columns]], -1).reshape(-1, 4)


def check_plain_tasks(env: EnvSettings, agent: str) -> ArcConfig:
    if (
        not isinstance(env, ArcConfig)
        or env.start_grid != "input"
        or env.augmentation.symmetries
        or env.augmentation.colours
    ):
        raise InputError(
            f"{agent} solves each task as it is given: it needs a form of env=arc, with "
            "env.start_grid=input and no env.augmentation."
        )
    return env


@jit(static="env")
def _after(
    env: ArcEnv, params: ArcParams, program: Array, boxes: Array, grid: Array, target: Array
) -> tuple[Array, Array]:
    """The grid after the program, and the similarity after one more action: f32[A, boxes]."""

    def step(state: ArcState, action: Any) -> tuple[ArcState, Array]:
        named = dict(zip(("operation", *BoxSpace.coordinates), action, strict=True))
        state, timestep = env.step(state, named, params)
        return state, timestep.extras["episode_metrics"]["final_similarity"]

    state, _ = jax.lax.scan(step, env.first_state(grid, target), program)
    count = len(env.actions.operations)
    actions = np.arange(count).repeat(len(boxes)), *jnp.tile(boxes, (count, 1)).T
    similarity = jax.vmap(step, (None, 0))(state, actions)[1]
    return env.export_state(state)["grid"], similarity.reshape(count, -1)
