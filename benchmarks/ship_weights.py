"""Makes a run's parameters the package's pre-trained weights: ship_weights.py RUN."""

import argparse
from pathlib import Path

from flax import serialization

from arcbase.agents.heads import action_scorer, rule_scorer
from arcbase.agents.in_context.agent import WEIGHTS, InContext
from arcbase.envs import InputError
from arcbase.envs.arc_task.environment import TaskEnv
from arcbase.experiment.answering.contamination import TrainedOn
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.saved_policy import load_policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a folder of one of the presets *_pretrain")
    with command():
        folder, setup, _, params = load_policy(parser.parse_args().run)
        config, first = folder.config(), params[min(params)]
        if setup.env.whole_tasks:
            # The contamination check loads these scenarios by name.
            names = config["env"]["scenario"]["name"], *config["env"]["training"]["more_scenarios"]
            if config["init_from"] or config["network"]["pretrained"] or "Custom" in names:
                raise InputError("Only weights from one run on named scenarios can ship.")
            path, content = rule_scorer.WEIGHTS, {"scenarios": " ".join(names), "params": first}
            if isinstance(env := setup.evaluator.env.unwrapped, TaskEnv):
                path, content["actions"] = action_scorer.WEIGHTS, "\n".join(env.operations.names)
        elif isinstance(setup.agent, InContext) and not TrainedOn.stored(folder).pairs:
            path, content = WEIGHTS, first
        else:
            raise InputError("An in-context policy can ship if it saw endless scenarios only.")
        Path(str(path)).write_bytes(serialization.to_bytes(content))


if __name__ == "__main__":
    main()
