"""Makes a run's parameters the package's pre-trained weights: ship_weights.py RUN."""

import argparse
from pathlib import Path

from flax import serialization

from arcbase.agents.heads import action_scorer
from arcbase.agents.in_context.agent import WEIGHTS, InContext
from arcbase.envs import InputError
from arcbase.envs.arc_task.environment import TaskEnv
from arcbase.experiment.answering.contamination import TrainedOn
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.saved_policy import load_policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a folder of experiment=in_context_pretrain or task_pretrain")
    with command():
        folder, setup, _, params = load_policy(parser.parse_args().run)
        config, first = folder.config(), params[min(params)]
        if isinstance(env := setup.parts.env.unwrapped, TaskEnv):
            # The contamination check loads these scenarios by name.
            names = config["env"]["scenario"]["name"], *config["env"]["training"]["more_scenarios"]
            if config["init_from"] or config["network"]["pretrained"] or "Custom" in names:
                raise InputError("Only weights from one run on named scenarios can ship.")
            known = {"actions": "\n".join(env.operations.names), "scenarios": " ".join(names)}
            path, content = action_scorer.WEIGHTS, known | {"params": first}
        elif isinstance(setup.parts.agent, InContext) and not TrainedOn.stored(folder).pairs:
            path, content = WEIGHTS, first
        else:
            raise InputError("An in-context policy can ship if it saw endless scenarios only.")
        Path(str(path)).write_bytes(serialization.to_bytes(content))


if __name__ == "__main__":
    main()
