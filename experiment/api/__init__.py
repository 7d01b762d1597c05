"""For notebooks and scripts: train, load a policy, score your own agent, draw, and report."""

from arcbase.analysis.drawing import draw
from arcbase.experiment.api.policy import Policy, load_run, train
from arcbase.experiment.api.proposals import Request
from arcbase.experiment.api.reporting import report
from arcbase.experiment.api.scoring import Observation, score_agent

__all__ = ["Observation", "Policy", "Request", "draw", "load_run", "report", "score_agent", "train"]
