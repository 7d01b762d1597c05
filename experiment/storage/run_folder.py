"""A run's files, its lock, and the rules for picking it up again. docs/runs.md has the format."""

import fcntl
import json
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from arcbase.compat.stored import upgraded
from arcbase.envs import InputError
from arcbase.envs.settings import flatten
from arcbase.experiment.errors import cannot_write

FORMAT_VERSION = 2

# Keys that belong to one launch of a run, and are not stored with it.
LAUNCH_KEYS = ("distributed", "objective")

# Keys that a resumed run may change. Task files may move, because their content is hashed.
_FREE_KEYS = (
    *LAUNCH_KEYS,
    "run_dir",
    "logger",
    "checkpoint",
    "arch.num_devices",
    "arch.tasks_at_once",
    "arch.total_timesteps",
    "env.scenario.path",
    "evaluation.scenario.path",
)


def is_free(key: str) -> bool:
    return any(key == free or key.startswith(f"{free}.") for free in _FREE_KEYS)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()

    @classmethod
    def existing(cls, path: str | Path) -> "RunFolder":
        folder = cls(path)
        if not folder.holds_run():
            raise InputError(f"{folder.path} is not a run folder: it has no run.json.")
        folder.record()
        return folder

    def holds_run(self) -> bool:
        return (self.path / "run.json").exists()

    def record(self) -> dict[str, Any]:
        """What was fixed when the run began."""
        record = self._read("run.json", json.loads)
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format_version {record['format_version']}, and this arcbase "
                f"reads up to {FORMAT_VERSION}. Upgrade arcbase."
            )
        return record

    def config(self) -> dict[str, Any]:
        return upgraded(self._read("config.yaml", yaml.safe_load))

    def summary(self) -> dict[str, Any]:
        return self._read("summary.json", json.loads)

    def training_pairs(self) -> set[str]:
        """Fingerprints of the pairs that this run, and those it started from, learned from."""
        return set(self._read("training_pairs.json", json.loads))

    def metrics(self) -> list[dict[str, Any]]:
        if not (self.path / "metrics.jsonl").exists():
            return []
        return self._read(
            "metrics.jsonl", lambda text: [*map(json.loads, text.strip().splitlines())]
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder if need be, and holds it until the block or the process ends."""
        if not self.holds_run() and not (self.path / ".lock").exists():
            for name in ("config.yaml", "metrics.jsonl", "summary.json", "checkpoints", "wandb"):
                if (self.path / name).exists():
                    raise InputError(
                        f"{self.path} has a {name} but is no run. Use another run_dir."
                    )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = (self.path / ".lock").open("a")
        except OSError as error:
            raise InputError(
                f"Cannot use {self.path} as the run folder: {error.strerror}."
            ) from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another process is training in {self.path}.") from None
            yield

    def create(
        self,
        config: Mapping[str, Any],
        data: Mapping[str, Any],
        planned: int,
        pairs: set[str],
        command: Sequence[str] | None,
    ) -> None:
        self.write_config(config)
        self.write_json("training_pairs.json", sorted(pairs))
        record = {"id": secrets.token_hex(6), "planned_updates": planned, "data": data}
        record["command"] = command
        self.write_json("run.json", {"format_version": FORMAT_VERSION, **record, "finished": False})

    def check_resumable(self, config: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        stored_data = self.record()["data"]
        old, new = dict(flatten(self.config())), dict(flatten(config))
        keys = [key for key in old | new if not is_free(key) and old.get(key) != new.get(key)]
        if float(new["arch.total_timesteps"]) < float(old["arch.total_timesteps"]):
            keys.append("arch.total_timesteps")
        changes = [f"{key}: {old.get(key)} there, {new.get(key)} here" for key in keys]
        changes = changes or [
            f"{key}: {value} there, {data.get(key)} here (the task files have changed)"
            for key, value in stored_data.items()
            if value != data.get(key)
        ]
        if changes:
            raise InputError(
                f"{self.path} holds a different experiment:\n  " + "\n  ".join(changes) + "\n"
                "Give run_dir alone to resume it as it was, or give another run_dir."
            )

    def mark(self, finished: bool) -> None:
        self.write_json(
            "run.json", self.record() | {"format_version": FORMAT_VERSION, "finished": finished}
        )
        if not finished:
            (self.path / "summary.json").unlink(missing_ok=True)

    def write_config(self, config: Mapping[str, Any]) -> None:
        self._replace("config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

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
            draft.unlink(missing_ok=True)
            raise cannot_write(self.path / name, error.strerror) from error

    def _read(self, name: str, parse: Any) -> Any:
        try:
            return parse((self.path / name).read_bytes())
        except (OSError, ValueError, yaml.YAMLError) as error:
            raise InputError(f"Cannot read {self.path / name}: {error}") from None


def _suffix(seed: int | None) -> str:
    return "" if seed is None else f"_seed{seed}"
