"""From a config to a run folder."""

from arcbase.experiment.launch.composition import load_config

__all__ = ["load_config"]
