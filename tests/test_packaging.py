"""What installers are told. .ci/check-install trains at the bounds themselves."""

import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_the_pythons_allowed_are_those_that_the_install_check_trains_on():
    versions = (f"3.{minor}" for minor in range(9, 20))
    assert [*SpecifierSet(PROJECT["requires-python"]).filter(versions)] == ["3.12", "3.13"]


@pytest.mark.parametrize(("name", "version"), [("flax", "0.12.6"), ("hydra-core", "1.3.1")])
def test_a_release_that_cannot_train_is_ruled_out(name, version):
    allowed = {r.name: r.specifier for r in map(Requirement, PROJECT["dependencies"])}
    assert version not in allowed[name]


def test_each_gpu_environment_locks_one_cuda_and_the_others_none():
    lock = yaml.load((ROOT / "pixi.lock").read_bytes(), yaml.CSafeLoader)["environments"]
    files = {name: str(lock[name]["packages"]) for name in ("cuda", "cuda12", "default", "sb3")}
    assert [name for name in files if "jax_cuda12_plugin" in files[name]] == ["cuda12"]
    assert [name for name in files if "jax_cuda13_plugin" in files[name]] == ["cuda"]
    assert [name for name in files if "nvidia" in files[name]] == ["cuda", "cuda12"]
