"""`score_agent` with a scripted model."""

import json
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from tiny import write_tasks

from arcbase.envs import InputError
from arcbase.experiment import api


@pytest.mark.slow
def test_a_scoring_that_is_stopped_goes_on_without_paying_twice(tmp_path):
    pairs = [{"input": [[c, 0]], "output": [[0, c]]} for c in range(1, 7)]
    tasks = {f"t{i}": {"train": pairs[:1], "test": [pair]} for i, pair in enumerate(pairs[1:])}
    given = (
        "env.scenario.name=Custom",
        f"env.scenario.path={write_tasks(tmp_path / 'tasks', tasks)}",
    )
    calls, together = [], threading.Barrier(2, timeout=60)

    def model(observation):
        assert "rule" in observation.prompt and observation.prompt.count("output:") == 1
        calls.append((int(observation.input[0, 0]), observation.attempt, observation.step))
        if observation.input[0, 0] == 6:
            return "I give up on this one, I am afraid."
        return f"It mirrors:\n```\n{np.fliplr(observation.input)[0]}\n```"

    def failing(observation):
        if observation.input[0, 0] < 4:
            together.wait()  # So two calls are under way at once.
        if (observation.input[0, 0], observation.attempt) == (4, 2):
            raise TimeoutError
        return model(observation)

    whole = api.score_agent(model, "model", tmp_path / "whole", given)
    assert (whole["test_accuracy"], whole["unread_actions"], len(calls)) == (0.8, 6, 14)
    every, calls[:] = sorted(calls), []
    with pytest.raises(TimeoutError):
        api.score_agent(failing, "model", tmp_path / "run", given, workers=2)
    with (transcript := tmp_path / "run/transcript.jsonl").open("a") as file:
        file.write('{"task": "t4", "te')  # as a kill leaves it
    with pytest.raises(InputError, match="another agent's"):
        api.score_agent(model, "other", tmp_path / "run", given)
    assert len(calls) >= 5
    resumed = api.score_agent(model, "model", tmp_path / "run", given, workers=3)
    assert (sorted(calls), resumed) == (every, whole)
    assert len([*map(json.loads, transcript.read_text().splitlines())]) == 14


async def later(observation):
    return "1"


class Client:
    async def __call__(self, observation):
        return "1"


@pytest.mark.parametrize(
    ("agent", "cause", "calls"),
    [
        (later, "async", 0),
        (Client(), "async", 0),
        (lambda seen: later(seen), "async", 1),
        (lambda seen: None, "returned NoneType", 1),
        (lambda seen: {"content": "1"}, "returned dict", 1),
        (lambda seen: [{"type": "text", "text": "1"}], "returned list", 1),
        (lambda seen: b"1", "returned bytes", 1),
    ],
)
def test_an_agent_that_can_give_no_answer_is_refused_at_once(agent, cause, calls, tmp_path):
    made = []
    counted = (lambda seen: made.append(seen) or agent(seen)) if calls else agent
    with pytest.raises(InputError, match=cause):
        api.score_agent(counted, "model", tmp_path / "run")
    assert len(made) == calls and not (tmp_path / "run/summary.json").exists()


def test_an_outside_agents_samples_vote_and_its_named_sets_are_scored(tmp_path):
    def model(seen):
        assert "second attempt" not in seen.prompt
        return [[9]] if seen.attempt == 1 else np.fliplr(seen.input)

    task = {"train": [{"input": [[1, 0]], "output": [[0, 1]]}]}
    task["test"] = [{"input": [[2, 0]], "output": [[0, 2]]}]
    own = f"{{name:Custom,path:{write_tasks(tmp_path / 'tasks', {'a': task})}"
    given = f"evaluation.scenario={own}}}", f"evaluation.sets={{turned:{own},transform:rotate}}}}"
    summary = api.score_agent(model, "model", tmp_path / "run", [*given, "evaluation.samples=3"])
    assert (summary["test_accuracy"], summary["by_samples"]["0"]["1"]["test_accuracy"]) == (1, 0)
    assert summary["sets"]["turned"]["test_accuracy_2"] == 0


SCRIPT = """
import os, signal, sys
import numpy as np
from arcbase.experiment import api

def model(observation):
    call = f"{observation.input[0, 0]}.{observation.attempt}"
    if call == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)
    print("asked", call, flush=True)
    return str(np.fliplr(observation.input) if call < "5" else [[9]])

given = "env.scenario.name=Custom", "env.scenario.path=tasks"
print("scored", api.score_agent(model, "model", "run", given)["test_accuracy"])
"""


@pytest.mark.slow
def test_a_scoring_that_is_killed_asks_only_for_what_is_missing(tmp_path):
    def score(fatal_call):
        command = [sys.executable, "-c", SCRIPT, fatal_call]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, " ".join(re.findall(r"(?:asked|scored) (\S+)", done.stdout))

    pairs = [{"input": [[c, 0]], "output": [[0, c]]} for c in range(1, 6)]
    tasks = {f"t{i}": {"train": pairs[:1], "test": [pair]} for i, pair in enumerate(pairs[1:])}
    write_tasks(tmp_path / "tasks", tasks)
    assert score("3.2") == (-signal.SIGKILL, "2.1 2.2 3.1")
    assert score("none") == (0, "3.2 4.1 4.2 5.1 5.2 0.75")
