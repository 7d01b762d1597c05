"""arcbase [-m] [overrides]: train."""

import os

import hydra

from arcbase.experiment.launch import jobs, sweeps
from arcbase.experiment.launch.process import command


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and leaves the reporting to us.
    with command(), sweeps.lifetime:
        # Not as a decorator, so that a launcher can send `job` to another process by its name.
        hydra.main("pkg://arcbase.configs", "config", version_base="1.3")(jobs.job)()
