"""Finds task files: those below a folder, and Kaggle's couples of challenges and solutions."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from arcbase.envs.errors import InputError

# What browsers and file managers add to the name of a second copy: " (1)", " 2", " - Copy".
_COPY_MARK = re.compile(r"( ?\(\d+\)| \d+|( -)? copy)+$")


def json_files(folder: Path) -> list[Path]:
    """The .json files below a folder, in order of their paths."""
    found = []
    for path in sorted(_files_below(folder)):
        if path.suffix.lower() == ".json":
            found.append(path)
        elif not path.exists():
            warnings.warn(f"{path} is left out: it is a broken link.", stacklevel=1)
        elif ".json" in path.name.lower():
            warnings.warn(f"{path} is left out: its name does not end in .json.", stacklevel=1)
    return found


def partners(path: Path, kind: str, other_kind: str) -> list[Path]:
    """The files beside `path` that have `other_kind` in their name where it has `kind`."""
    if kind not in path.stem.lower():
        return []
    stem = other_kind.join(path.stem.lower().rsplit(kind, 1))
    beside = {file: file.stem.lower() for file in path.parent.glob("*.json", case_sensitive=False)}
    exact = [file for file, name in beside.items() if name == stem]
    original = _COPY_MARK.sub("", stem)
    return sorted(
        exact or (f for f, name in beside.items() if _COPY_MARK.sub("", name) == original)
    )


def _files_below(top: Path) -> Iterator[Path]:
    """Follows links, but enters no folder twice, and none that holds `top`."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")

    roots, seen = [top], set(top.resolve().parents)
    for root in roots:
        for folder, subfolders, names in root.walk(on_error=refuse):
            if folder.resolve() in seen:
                subfolders.clear()
                continue
            seen.add(folder.resolve())
            # Editors and macOS keep hidden copies.
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            for path in (folder / name for name in sorted(names) if not name.startswith(".")):
                if path.is_dir():  # `walk` lists a link to a folder among the files.
                    roots.append(path)
                else:
                    yield path
