"""The parts of a config that depend on its values: the overlays of configs/tuned, and arch=gpu.

Hydra's defaults lists select on groups, and the mode and the network's head are values. So a config
is composed to read them, and then again with the overrides that these functions give. Each fills a
place in a defaults list, such as `- /tuned/ppo: null`; whatever is composed later wins over it.
"""

from collections.abc import Iterator, Sequence

from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, OmegaConf

from arcbase.envs.settings import flatten, key_of


def overlays(config: DictConfig, overrides: Sequence[str]) -> Iterator[str]:
    """A command that names a folder's overlays itself keeps its choice."""
    env = OmegaConf.select(config, "env.name", default="arc")
    keys = "env.action.mode", "network.head", "network.name", "env.scenario.name"
    mode, head, network, scenario = (str(OmegaConf.select(config, key)) for key in keys)
    is_shown = OmegaConf.select(config, "env.observation_wrappers.answer_grid")
    answer = "shown" if is_shown else "hidden"
    details = mode, head, network, f"{mode}-{network}-{scenario.partition('-')[0]}-{answer}"
    names = ["other"] * (env != "arc") + [env, *(f"{env}-{x}" for x in details)]  # The last wins.
    folders = {key for key in config.hydra.runtime.choices if key.startswith("tuned/")}
    sources = GlobalHydra.instance().config_loader().get_sources()
    for key in sorted(folders - {*map(key_of, overrides)}):
        group = key.partition("@")[0]
        if chosen := [x for x in names if any(s.is_config(f"{group}/{x}") for s in sources)]:
            yield f"{key}=[{','.join(chosen)}]"


def gpu_sizes(config: DictConfig) -> Iterator[str]:
    """Multiplies the sizes of a run that trains one policy, as arch/gpu.yaml says."""
    if not (scaling := config.arch.get("scaling")):
        return
    sizes = OmegaConf.create()
    one_policy = "learning_rate" in config.agent and not config.arch.policy_per_task
    if one_policy and OmegaConf.select(config, "network.name") not in scaling.except_networks:
        for key, factor in flatten(scaling.factors):
            if isinstance(size := OmegaConf.select(config, key), int | float):
                OmegaConf.update(sizes, key, factor * size)
    ConfigStore.instance().store("multiplied", sizes, group="sizes", package="_global_")
    yield from ("sizes=multiplied", "~arch.scaling")
