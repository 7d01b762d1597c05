"""A run's files. docs/runs.md has the format.

A reader gives sound content, or raises an InputError of one line that names the file.
"""

import json
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from arcbase.envs import InputError
from arcbase.envs.formats import FORMAT_VERSION
from arcbase.envs.settings import flatten, is_within
from arcbase.experiment.errors import cannot_write, warn
from arcbase.experiment.schema import Config, is_task_path
from arcbase.experiment.storage import contents, locks
from arcbase.experiment.storage.migrations import (
    migrated_config,
    migrated_record,
    miscounted_training,
)

# Keys that belong to one launch of a run, and are not stored with it.
LAUNCH_KEYS = ("distributed", "objective")

# Keys that a resumed run may change. Task files may move too, because their content is hashed.
_FREE_KEYS = (
    *LAUNCH_KEYS,
    "run_dir",
    "logger",
    "checkpoint",
    "arch.num_devices",
    "arch.tasks_at_once",
    "arch.num_workers",
    "arch.total_timesteps",
)

# What a run writes before its run.json, and after.
_FIRST_FILES = "config.yaml", "training_pairs.json", "training_patterns.json"
_LATER_FILES = (
    *("metrics.jsonl", "summary.json", "checkpoints", "wandb", "submission.json", "gallery.html"),
    *("learning_curve.png", "replay.png", "replay.gif", "transcript.jsonl", "curves.json"),
    *("answers.jsonl", "programs.jsonl", "misses.jsonl"),
)


def is_free(key: str) -> bool:
    return is_within(key, *_FREE_KEYS) or is_task_path(key)


def differences(config: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The keys that make the two different experiments, with both values."""
    ours, theirs = dict(flatten(config)), dict(flatten(other))
    both = {key: (ours.get(key), theirs.get(key)) for key in ours | theirs if not is_free(key)}
    return {key: two for key, two in both.items() if two[0] != two[1]}


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self.metrics_file = self.path / "metrics.jsonl"

    @classmethod
    def existing(cls, path: str | Path) -> "RunFolder":
        folder = cls(path)
        if not folder.holds_run():
            raise InputError(f"{folder.path} is not a run folder: it has no run.json.")
        folder.record()
        return folder

    def holds_run(self) -> bool:
        return os.path.exists(self.path / "run.json")

    def holds_summary(self) -> bool:
        return os.path.exists(self.path / "summary.json")

    def owns(self, path: Path) -> bool:
        """Whether writing to `path` would destroy something of this run."""
        names = "run.json", *_FIRST_FILES, *_LATER_FILES
        return any(path.resolve().is_relative_to(self.path / name) for name in names)

    def record(self) -> dict[str, Any]:
        """What was fixed when the run began."""
        record = self._read("run.json", json.loads, contents.Versioned)
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.path / 'run.json'} has format_version {record['format_version']}, and "
                f"this arcbase reads up to {FORMAT_VERSION}. Upgrade arcbase."
            )
        return migrated_record(self._read("run.json", json.loads, contents.Record))

    def config(self) -> dict[str, Any]:
        """As the run was trained: an edit that would make it another experiment is refused."""
        config = migrated_config(self._read("config.yaml", yaml.safe_load, contents.StoredConfig))
        copy = self.record().get("config") if self.holds_run() else None
        with self._reading("config.yaml"):
            as_json = json.loads(json.dumps(config, default=str, skipkeys=True))
            edits = differences(as_json, migrated_config(copy)) if copy else {}
            if as_json != copy and not edits:
                Config.check(config)
        if edits:
            listed = [f"{key} is {now!r}, not {then!r}" for key, (now, then) in edits.items()]
            raise InputError(
                f"{self.path / 'config.yaml'} is not the config that run.json records: "
                f"{'; '.join(listed[:5])}{'; ...' * (len(listed) > 5)}. Put it back as it was. "
                "For other settings, start another run with init_from."
            )
        return config

    def summary(self) -> dict[str, Any]:
        return self._read("summary.json", json.loads, contents.Summary)

    def training_pairs(self) -> set[str]:
        """Fingerprints of the pairs that this run, and those it started from, learned from."""
        return set(self._read("training_pairs.json", json.loads, contents.Fingerprints))

    def training_patterns(self) -> set[str] | None:
        """The same, blind to symmetry and colour. None if one of those runs did not keep them."""
        if not (self.path / "training_patterns.json").exists() or miscounted_training(
            self.record()
        ):
            return None
        return set(self._read("training_patterns.json", json.loads, contents.Fingerprints))

    def metrics(self) -> list[dict[str, Any]]:
        if not self.metrics_file.exists():
            return []
        return self._read("metrics.jsonl", self._rows, list[contents.MetricsRow])

    def curve_points(self, test_output_hash: str | None) -> list[dict[str, Any]]:
        """Those that `metrics` lacks, if they were scored beside these test outputs."""
        if not (self.path / "curves.json").exists():
            return []
        try:
            found = self._read("curves.json", json.loads, dict[str, list[contents.MetricsRow]])
        except InputError as error:
            warn(f"{error} The curves lack those points.")
            return []
        return found.get(test_output_hash or "", [])

    def add_curve_point(self, row: dict[str, Any], test_output_hash: str | None) -> None:
        rows = {(x["step"], x["seed"]): x for x in (*self.curve_points(test_output_hash), row)}
        self.write_json("curves.json", {test_output_hash or "": [*rows.values()]})

    def locked(self) -> AbstractContextManager[None]:
        """Makes the folder if need be, and holds it until the block or the process ends."""
        if self.holds_run():
            self.record()
        else:
            self._check_vacant()
        return locks.holding(self.path / ".lock")

    def create(
        self,
        config: Mapping[str, Any],
        data: Mapping[str, Any],
        pairs: set[str],
        patterns: set[str] | None,
        **record: Any,
    ) -> None:
        for name in ("run.json", "curves.json", "training_patterns.json"):
            (self.path / name).unlink(missing_ok=True)  # of a start that learned nothing
        self.write_config(config)
        self.write_json("training_pairs.json", sorted(pairs))
        if patterns is not None:
            self.write_json("training_patterns.json", sorted(patterns))
        record |= {"id": secrets.token_hex(6), "data": data, "finished": False, "config": config}
        self.write_json("run.json", {"format_version": FORMAT_VERSION, **record})

    def mark(self, finished: bool, data: Mapping[str, Any] | None = None) -> None:
        """`data` is what the summary was scored on, if it has just been written."""
        self._amend({"finished": finished} | ({} if data is None else {"data": data}))

    def write_config(self, config: Mapping[str, Any]) -> None:
        self._replace("config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        if self.holds_run():
            self._amend({"config": config})

    def write_json(self, name: str, values: Any) -> None:
        self._replace(name, json.dumps(values, indent=2) + "\n")

    def write_metrics(self, rows: list[dict[str, Any]]) -> None:
        self._replace("metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        self.write_json("summary.json", {"format_version": FORMAT_VERSION, **summary})

    def write_answers(self, seed: int | None, submission: str, gallery: str) -> None:
        """The first seed's files, which None stands for, have no number."""
        self._replace(f"submission{_suffix(seed)}.json", submission)
        self._replace(f"gallery{_suffix(seed)}.html", gallery)

    def picture(self, name: str, seed: int | None = None) -> Path:
        return self.path / f"{name}{_suffix(seed)}.png"

    def set_aside(self, paths: Sequence[Path]) -> None:
        """Moves them out of the run's way, beside a copy of the metrics as they stand."""
        place = Path("set_aside", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}")
        try:
            (self.path / place).mkdir(parents=True)
            RunFolder(self.path / place).write_metrics(self.metrics())
            for path in paths:
                path.rename(self.path / place / path.name)
        except OSError as error:
            raise cannot_write(self.path / place, error.strerror) from error
        names = ", ".join(str(path.relative_to(self.path)) for path in paths)
        warn(f"Moved {names} to {self.path / place}, which you may delete.")

    def _check_vacant(self) -> None:
        if os.path.exists(self.path / "jobs.json"):
            raise InputError(
                f"{self.path} is a sweep's folder: it has a jobs.json. To resume the sweep, give "
                "its whole command, with -m; to resume one job, give that job's folder."
            )
        begun = os.path.exists(self.path / ".lock")
        for name in _LATER_FILES if begun else (*_FIRST_FILES, *_LATER_FILES):
            if os.path.exists(self.path / name):
                raise InputError(
                    f"{self.path} has a {name} but is no run: it has no run.json. "
                    "Use another run_dir."
                )

    def _amend(self, changes: Mapping[str, Any]) -> None:
        self.write_json("run.json", {**self.record(), "format_version": FORMAT_VERSION, **changes})

    def _rows(self, text: bytes) -> list[Any]:
        lines, rows = text.strip().splitlines(), []
        for number, line in enumerate(lines, 1):
            try:
                rows.append(json.loads(line))
            except ValueError:
                if number < len(lines) or not line.startswith(b"{"):
                    raise ValueError(f"line {number} is not JSON") from None
                warn(f"The last line of {self.metrics_file} is cut off, and left out.")
        return rows

    def _replace(self, name: str, text: str) -> None:
        """After a kill or a full disk, the file is either the old one or the new one."""
        draft = self.path / f".{name}.tmp"
        try:
            with draft.open("w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path / name)
        except OSError as error:
            if draft.is_file():
                draft.unlink()
            raise cannot_write(self.path / name, error.strerror) from error

    def _read(self, name: str, parse: Callable[[bytes], Any], kind: Any) -> Any:
        with self._reading(name):
            content = parse((self.path / name).read_bytes())
            TypeAdapter(kind).validate_python(content, strict=True)
        return content

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
            raise InputError(f"Cannot read {self.path / name}: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "content"
        text = f"it is damaged, or not arcbase's ({where}: {first['msg']})"
    return " ".join(text.split()).rstrip(".")


def _suffix(seed: int | None) -> str:
    return "" if seed is None else f"_seed{seed}"
