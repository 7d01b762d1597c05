"""What installers are told. .ci/check-install trains at the bounds themselves."""

import pkgutil
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from itertools import chain
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_the_install_check_trains_on_the_oldest_python_allowed_and_the_newest():
    pixi = tomllib.loads((ROOT / "pixi.toml").read_text("utf-8"))
    checked = pixi["dependencies"], pixi["feature"]["python314"]["dependencies"]
    versions = (f"3.{minor}" for minor in range(9, 20))
    oldest, *_, newest = SpecifierSet(PROJECT["requires-python"]).filter(versions)
    assert [f"{oldest}.*", f"{newest}.*"] == [each["python"] for each in checked]


@pytest.fixture(scope="module")
def sources():
    """The tracked files of the folders that are installed."""
    folders = "agents", "analysis", "configs", "envs", "experiment", "solvers"
    listed = subprocess.check_output(["git", "ls-files", *folders], cwd=ROOT, text=True)
    return listed.splitlines()


@pytest.mark.slow
def test_the_wheel_has_every_source_file_and_its_commands_exist(sources, tmp_path):
    for name in (*sources, "pyproject.toml", "README.md", "LICENSE"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    subprocess.run([sys.executable, "-m", "uv", "build", "-q", "--wheel"], cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {f"arcbase/{name}" for name in sources}
    assert all(callable(pkgutil.resolve_name(each)) for each in PROJECT["scripts"].values())


def test_whatever_the_source_imports_is_declared(sources):
    declared = [*PROJECT["dependencies"], *chain(*PROJECT["optional-dependencies"].values())]
    names = {canonicalize_name(Requirement(each).name) for each in declared}
    text = "".join((ROOT / name).read_text() for name in sources if name.endswith(".py"))
    imported = {*re.findall(r"^(?:from|import) (\w+)[\w.]*(?: import | as |$)", text, re.M)}
    owners = metadata.packages_distributions()
    for module in imported - {*sys.stdlib_module_names, "arcbase"}:
        assert names & {*map(canonicalize_name, owners[module])}, module


def test_each_gpu_environment_locks_one_cuda_and_the_others_none():
    lock = yaml.load((ROOT / "pixi.lock").read_bytes(), yaml.CSafeLoader)["environments"]
    files = {name: str(lock[name]["packages"]) for name in ("cuda", "cuda12", "default", "sb3")}
    assert [name for name in files if "jax_cuda12_plugin" in files[name]] == ["cuda12"]
    assert [name for name in files if "jax_cuda13_plugin" in files[name]] == ["cuda"]
    assert [name for name in files if "nvidia" in files[name]] == ["cuda", "cuda12"]
