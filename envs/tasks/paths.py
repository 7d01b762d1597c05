"""Finds task files: those below a folder, and Kaggle's couples of challenges and solutions."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from arcbase.envs.errors import InputError

# What browsers and file managers add to the name of a second copy: " (1)", " 2", " - Copy".
_COPY_MARK = re.compile(r"( ?\(\d+\)| \d+|( -)? copy)+$")
_PRACTICE = re.compile("(training|evaluation).(challenges|solutions)", re.I)
# Control characters; marks that break or reverse a line; and Python's stand-ins for other bytes.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def valid_text(name: str) -> str:
    """A name that can be printed and saved: whatever cannot is written as an escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], name)


def leave_out(path: Path, reason: str) -> None:
    warnings.warn(valid_text(f"{path} is left out: {reason}."), stacklevel=1)


def json_files(folder: Path) -> list[Path]:
    """The .json and .jsonl files below a folder, in order of their paths."""
    found = []
    for path in sorted(_files_below(folder)):
        if is_json(path):
            found.append(path)
        elif not path.exists():
            leave_out(path, "it is a broken link")
        elif ".json" in path.name.lower():
            leave_out(path, "its name does not end in .json")
    return _without_kaggles_practice(found)


def solution_files(files: Iterable[Path]) -> dict[Path, list[Path]]:
    """For each file with "challenge" in its name, those beside it with "solution" in its place.

    Failing a namesake, it gets those that differ by a copy's mark, and are no other's namesake.
    """
    names = {file: file.with_name(file.stem.lower()) for file in files if is_json(file)}
    challenges = {name: file for file, name in names.items() if "challenge" in name.name}
    exact: dict[Path, list[Path]] = defaultdict(list)
    copies: dict[str, list[Path]] = defaultdict(list)
    for file, name in sorted(names.items()):
        if "solution" in name.name:
            wanted = name.with_name("challenge".join(name.name.rsplit("solution", 1)))
            (exact[wanted] if wanted in challenges else copies[_unmarked(wanted)]).append(file)
    return {file: exact[name] or copies[_unmarked(name)] for name, file in challenges.items()}


def is_json(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl")


def _unmarked(path: Path) -> str:
    return _COPY_MARK.sub("", str(path))


def _without_kaggles_practice(files: list[Path]) -> list[Path]:
    """Kaggle asks for answers to its test file alone."""
    asking = {file.parent for file in files if re.search("test.challenges", file.name, re.I)}
    practice = [f for f in files if f.parent in asking and _PRACTICE.search(f.name)]
    if names := ", ".join(valid_text(file.name) for file in practice):
        notice = f"Of Kaggle's files only the test challenges are read, not {names}."
        warnings.warn(f"{notice} To use one of those, give its own path.", stacklevel=1)
    return [file for file in files if file not in practice]


def _files_below(top: Path) -> Iterator[Path]:
    """Follows links, but enters no folder twice, and none that holds `top`."""

    def refuse(error: OSError) -> None:
        raise InputError(valid_text(f"{error.filename} cannot be read: {error.strerror}."))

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
