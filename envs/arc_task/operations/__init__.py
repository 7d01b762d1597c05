"""The hand-made operations, numbered as actions. Each acts on one scene, and sees no output."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.arc.boards import Box, settle
from arcbase.envs.arc.custom import short_name
from arcbase.envs.arc.grids import choose
from arcbase.envs.arc_task import images
from arcbase.envs.arc_task.operations import edits, layers, objects, reshaping, selecting
from arcbase.envs.arc_task.scene import Layers, Scene, Scenes
from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.rows import one_by_one, update_rows

SELECT, LAYER, EDIT, RESHAPE = range(4)  # what random programs are put together from
SUBMIT, LOOK = 0, 1
_CHUNK = 4  # scenes that an action is applied to together. Most tasks have no more.

_BUILT_IN: dict[Callable[[Scene], Any], int] = {
    selecting.select: SELECT,
    selecting.keep_by_colour: LAYER,
    objects.by_patch: LAYER,
    objects.by_object: LAYER,
    selecting.keep_by_neighbours: LAYER,
    selecting.keep_by_place: LAYER,
    layers.rays: LAYER,
    layers.surroundings: LAYER,
    layers.symmetries: LAYER,
    layers.copies: LAYER,
    layers.mend: LAYER,
    layers.recolour: LAYER,
    edits.paint: EDIT,
    edits.stamp: EDIT,
    edits.combine: EDIT,
    edits.move: EDIT,
    reshaping.turn: RESHAPE,
    reshaping.reshape: RESHAPE,
}
GROUPS = tuple(function.__name__ for function in _BUILT_IN)


class Group:
    """The operations of one function. They share their work, so all are computed together."""

    def __init__(self, function: Callable[[Scene], Layers | Scenes], kind: int, path: str) -> None:
        """`path` is the import path of a user's function, and empty for a built-in one."""
        self._function, self.kind, self.path = function, kind, path
        self.results = jax.jit(self._results)
        blank: Any = (*np.zeros((2, 4, 8), np.uint32), np.int32(0), np.zeros(2, np.int32))
        jax.eval_shape(self.results, Scene(*blank))  # Tracing finds the names.

    def _results(self, scene: Scene) -> Scene:
        """With a first axis of operations on the layer, and on the grid if they change it."""
        results = self._function(scene)
        self.names = tuple(name for key in results for name in np.atleast_1d(key).tolist())
        layers = [x.layer if isinstance(x, Scene) else x for x in results.values()]
        grids = [x.grid for x in results.values() if isinstance(x, Scene)]

        def stack(arrays: list[Array]) -> Array:
            return jnp.concatenate(settle([x.reshape(-1, *scene.grid.shape) for x in arrays]))

        return scene._replace(grid=stack(grids) if grids else scene.grid, layer=stack(layers))


def _custom(path: str, scene: Scene) -> Scenes:
    """A user's function of the grid and the layer, which gives both anew; all are int8[n, n]."""
    grid, layer = pkgutil.resolve_name(path)(*map(images.unpack, scene[:2]))
    grid, layer = (images.pack(jnp.clip(x, -1, 9).astype(jnp.int8)) for x in (grid, layer))
    area = images.layout(grid).rectangle(Box(0, 0, *images.size(grid)))
    whole = (images.cells(grid) == area).all()
    return {short_name(path): scene._replace(grid=jnp.where(whole, grid, 0), layer=layer & area)}


@cache
def _group(name: str) -> Group:
    for function, kind in _BUILT_IN.items():
        if function.__name__ == name:
            return Group(function, kind, "")
    try:
        return Group(partial(_custom, name), EDIT, name)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"env.operations: {name} cannot be traced: {cause}") from error


def _named(name: str, listed: Sequence[str]) -> list[tuple[Group, str]]:
    """The operations that one of the listed names stands for."""
    if name == "all":
        return [(group, each) for group in map(_group, GROUPS) for each in group.names]
    if name in GROUPS or "." in name:
        group = _group(name)
        # `stamp` is a group and one of its operations. Beside another of those, it is the latter.
        single = name in group.names and len({*listed} & {*group.names}) > 1
        return [(group, each) for each in ([name] if single else group.names)]
    for group in map(_group, GROUPS):
        if name in group.names:
            return [(group, name)]
    hint = near_matches(name, [*GROUPS, *(each for _, each in _named("all", ()))])
    raise InputError(f"env.operations: there is no group or operation {name}.{hint}")


@dataclass(frozen=True)
class Operations:
    """Submitting and looking change nothing. The chosen operations are the actions after them."""

    chosen: tuple[tuple[Group, str], ...]

    @classmethod
    def of(cls, listed: Sequence[str]) -> "Operations":
        """From names of groups and of operations, and import paths of a user's functions."""
        found = cls((*dict.fromkeys(each for name in listed for each in _named(name, listed)),))
        if twice := [name for name in found.names if found.names.count(name) > 1]:
            raise InputError(f"env.operations: two are called {twice[0]}. Rename your function.")
        return found

    @property
    def groups(self) -> list[Group]:
        return [*dict.fromkeys(group for group, _ in self.chosen)]

    @property
    def names(self) -> tuple[str, ...]:
        return ("submit", "look", *(name for _, name in self.chosen))

    @property
    def rows(self) -> np.ndarray:
        """Each action's place among all the `results`."""
        every = [(group, name) for group in self.groups for name in group.names]
        return np.array([SUBMIT, LOOK, *(2 + every.index(each) for each in self.chosen)], np.int32)

    def results(self, scene: Scene) -> list[Scene]:
        """Of submitting and looking, and then of each group, whole."""
        unchanged = scene._replace(layer=jnp.stack([scene.layer] * 2))
        return [unchanged, *(group.results(scene) for group in self.groups)]

    def apply(self, scenes: Scene, action: Array | int) -> tuple[Scene, Array]:
        """On each of the scenes, and whether it has a result there. If not, it changes nothing."""
        return _apply(self, scenes, action)


@partial(jax.jit, static_argnums=0)
def _apply(operations: Operations, scenes: Scene, action: Array) -> tuple[Scene, Array]:
    sizes = [2, *(len(group.names) for group in operations.groups)]
    starts = np.cumsum(sizes) - sizes

    def of_group(group: Group, scene: Scene, place: Array) -> Scene:
        results = group.results(scene)
        grid = results.grid[place] if results.grid.ndim == 3 else scene.grid
        return scene._replace(grid=grid, layer=results.layer[place])

    @one_by_one
    def chosen(scenes: Scene, row: Array) -> Scene:
        index = (row >= starts).sum() - 1
        branches = [jax.vmap(partial(of_group, group), (0, None)) for group in operations.groups]

        def changed(some: Scene) -> Scene:
            place = row - jnp.asarray(starts)[index]
            return jax.lax.switch(index, [lambda some, _: some, *branches], some, place)

        return update_rows(scenes.grid.any((1, 2)), changed, scenes, scenes, _CHUNK)

    after = chosen(scenes, jnp.asarray(operations.rows)[action])
    exists = after.grid.any((1, 2))
    return jax.vmap(choose)(exists, after, scenes), exists
