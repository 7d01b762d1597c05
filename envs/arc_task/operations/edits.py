"""Operations that change the grid's cells, by means of the layer."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.arc_task import images
from arcbase.envs.arc_task.images import STEPS, WAYS, Image, cells, over
from arcbase.envs.arc_task.scene import Scene, Scenes
from arcbase.envs.tasks.drawing import NAMES
from arcbase.envs.tasks.jax_grids import until_settled


def _stamped(scene: Scene, layers: Image, below: Image) -> Scene:
    return jax.vmap(lambda layer: scene._replace(grid=over(layer, below), layer=layer))(layers)


def paint(scene: Scene) -> Scenes:
    foreground = scene.grid & scene.foreground
    colours: dict[str, Array | int] = {"erase": scene.background}
    colours |= {f"paint {name}": colour for colour, name in enumerate(NAMES)}
    colours["paint in the commonest colour"] = images.commonest(foreground)
    colours["paint in the rarest colour"] = images.commonest(foreground, rarest=True)
    layers = images.solid(jnp.array([*colours.values()])) & scene.selected
    return {tuple(colours): _stamped(scene, layers, scene.grid)}


def stamp(scene: Scene) -> Scenes:
    layer, foreground = scene.layer, scene.foreground
    layers = {
        "stamp": layer,
        "stamp on background": layer & ~foreground,
        "stamp on foreground": layer & foreground,
    }
    return {tuple(layers): _stamped(scene, jnp.stack([*layers.values()]), scene.grid)}


def combine(scene: Scene) -> Scenes:
    """All else becomes background, and what is left is the layer."""
    layer, foreground = scene.layer, scene.foreground
    either = over(scene.grid & foreground, layer)
    filled = images.solid(images.commonest(either)) & scene.area
    layers = {
        "erase all but the layer": layer,
        "layer and foreground": layer & foreground,
        "layer or foreground": either,
        "layer xor foreground": either & (foreground ^ scene.selected),
        "neither layer nor foreground": filled & ~cells(either),
    }
    return {tuple(layers): _stamped(scene, jnp.stack([*layers.values()]), scene.blank)}


def move(scene: Scene) -> Scenes:
    """The layer leaves background behind. Other foreground stops it when it slides or falls."""
    below = over(scene.blank & scene.selected, scene.grid)
    free = scene.area & (scene.selected | ~scene.foreground)
    distances = np.arange(1, len(free) + 1)[:, None]

    def slid(step: Array) -> Image:
        tried = images.shifts(scene.selected, distances * step)
        stopped = images.count(tried & free) < images.count(scene.selected)
        return images.shift(scene.layer, *(stopped.argmax() * step))

    def fallen(step: Array) -> Image:
        def fall(layer: Image) -> Image:
            falling = images.shift(free & ~cells(layer), *-step)
            return layer & ~falling | images.shift(layer & falling, *step)

        return until_settled(fall, scene.layer)

    steps = STEPS[:4]
    layers = images.shifts(scene.layer, steps), jax.vmap(slid)(steps), jax.vmap(fallen)(steps)
    names = tuple(f"{verb} {way}" for verb in ("move", "slide", "fall") for way in WAYS[:4])
    return {names: _stamped(scene, jnp.concatenate(layers) & scene.area, below)}
