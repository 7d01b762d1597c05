import os

import pytest
from jaxlib.xla_client import generate_pjrt_gpu_plugin_options

from arcbase.experiment.launch import shares


@pytest.mark.parametrize(
    ("given", "fraction"),
    [
        ({}, 0.375),
        ({"XLA_CLIENT_MEM_FRACTION": "0.9"}, 0.45),
        ({"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.5"}, 0.25),
    ],
)
def test_two_jobs_on_a_gpu_get_half_its_memory_each(given, fraction, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(given))
    shares._confine({"cores": shares.usable_cores(), "gpus": ["0"], "on_a_gpu": 2})
    assert generate_pjrt_gpu_plugin_options()["memory_fraction"] == fraction
