import json
import struct

import pytest
import wandb
from running import UPDATE, metric_lines, short, train
from wandb.proto.wandb_internal_pb2 import Record

from arcbase.experiment.storage.run_folder import RunFolder

OFFLINE = "logger.wandb.mode=offline"
HEADER, BLOCK = 7, 32768  # bytes, in the LevelDB log format that the client writes


def records(path, kind):
    content, pieces = path.read_bytes(), []
    for start in range(0, len(content), BLOCK):
        block = content[max(start, HEADER) : start + BLOCK]
        while len(block) >= HEADER:
            length, part = struct.unpack("<4xHB", block[:HEADER])
            pieces.append(block[HEADER : HEADER + length])
            block = block[HEADER + length :]
            if part in (1, 4):  # a whole record, or the end of one
                record, pieces = Record.FromString(b"".join(pieces)), []
                if record.HasField(kind):
                    yield getattr(record, kind)


def as_dict(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def offline_runs(folder):
    """Each W&B run's start record and history, by seed."""
    paths = list(folder.glob("wandb/offline-run-*/*.wandb"))
    starts = [next(records(path, "run")) for path in paths]
    found = {
        as_dict(run.config.update)["seed"]: (
            run,
            [as_dict(h.item) for h in records(path, "history")],
        )
        for run, path in zip(starts, paths, strict=True)
    }
    assert len(found) == len(paths)
    return found


def assert_history_is_the_metrics(folder):
    for seed, (_, history) in offline_runs(folder).items():
        rows = [row for row in RunFolder(folder).metrics() if row["seed"] == seed]
        assert [entry["_step"] for entry in history] == [row["step"] for row in rows]
        for entry, row in zip(history, rows, strict=True):
            assert {name: entry[name] for name in row} == row


def test_each_seed_has_a_run_with_its_config_history_table_and_pictures(tmp_path):
    extras = (
        "logger.pictures=true",
        "logger.wandb.tags=[mine]",
        "logger.wandb.upload_checkpoint=true",
    )
    train(*short(tmp_path), OFFLINE, "arch.num_seeds=2", *extras)
    runs = offline_runs(tmp_path)
    assert runs.keys() == {0, 1}
    assert_history_is_the_metrics(tmp_path)
    for run, history in runs.values():
        assert (run.run_group, set(run.tags)) == (tmp_path.name, {"mine", "answer-shown"})
        assert as_dict(run.config.update)["agent"]["name"] == "ppo"
        assert history[-1]["per_task.nrows"] == 3
        assert {"episode.path", "episode_animation.path"} <= history[-1].keys()
    artifacts = [
        a for path in tmp_path.glob("wandb/offline*/*.wandb") for a in records(path, "artifact")
    ]
    (model,) = [artifact for artifact in artifacts if artifact.type == "model"]
    assert "sha256.json" in [entry.path for entry in model.manifest.contents]


def test_a_resumed_run_keeps_its_id_and_regains_the_history_that_a_kill_lost(tmp_path):
    train(*short(tmp_path), OFFLINE)
    first_id = offline_runs(tmp_path)[0][0].run_id
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    log.write_bytes(log.read_bytes()[:HEADER])  # all that SIGKILL leaves of a short run
    train(*short(tmp_path, 8), OFFLINE)
    run, history = offline_runs(tmp_path)[0]
    assert (run.run_id, len(history)) == (first_id, 4)
    assert_history_is_the_metrics(tmp_path)


@pytest.mark.parametrize("call", ["init", "log", "finish"])
def test_a_failure_of_wandb_warns_and_costs_nothing(call, tmp_path, monkeypatch, capsys):
    owner = wandb if call == "init" else wandb.Run
    real = getattr(owner, call)

    def fail(*args, **kwargs):
        if call == "finish":
            real(*args, **kwargs)
        raise ConnectionError("the service is down")

    monkeypatch.setattr(owner, call, fail)
    assert train(*short(tmp_path), OFFLINE)["step"] == 4 * UPDATE
    assert capsys.readouterr().err.count("the service is down") == 1
    assert len(metric_lines(tmp_path)) == 2


def test_disabled_writes_nothing(tmp_path):
    train(*short(tmp_path))
    assert not (tmp_path / "wandb").exists()
