"""Where a result came from: software, commit and hardware."""

import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import jax


def provenance() -> dict[str, Any]:
    packages = ("arcbase", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")
    versions = {name: metadata.version(name) for name in packages}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "git_commit": commit(),
        "hardware": {
            "cpu": _cpu(),
            "cores": len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count(),
            "system": f"{platform.system()} {platform.machine()}",
            "devices": [device.device_kind for device in jax.devices()],
        },
    }


def commit(checkout: Path = Path(__file__).parents[2]) -> str | None:
    """With -dirty after it if edited; None for an installed copy.

    Saving a published table changes results/ and the README's tables, so those are no edits.
    """
    git = "git", "-C", str(checkout)
    if not (checkout / ".git").exists() or not (head := _output(*git, "rev-parse", "HEAD")):
        return None
    edits = _output(*git, "diff", "--name-status", "HEAD", "--", ":!results")
    if edits == "M\tREADME.md":
        then, now = _output(*git, "show", "HEAD:README.md"), (checkout / "README.md").read_bytes()
        if _prose(then or "") == _prose(now.decode(errors="replace")):
            return head
    return f"{head}-dirty" if edits else head


def _prose(page: str) -> str:
    return re.sub(r"<!-- table .*?<!-- end -->", "", page, flags=re.DOTALL).strip()


def _cpu() -> str | None:
    if platform.system() == "Darwin":
        return _output("sysctl", "-n", "machdep.cpu.brand_string")
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else platform.machine()


def _output(*command: str) -> str | None:
    try:
        output = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    return output.decode(errors="replace").strip()
