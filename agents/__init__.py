"""Agents, and the parts to build one from. docs/api.md says what each of these names is."""

from arcbase.agents.heads.distributions import Categorical, random_action
from arcbase.agents.heads.gaussian import Gaussian
from arcbase.agents.heads.model import Model
from arcbase.agents.interface import Agent, AgentState, Fraction, Metrics, Spec
from arcbase.agents.learner import Learner, explained_variance
from arcbase.agents.networks.layers import Conv3x3, cell_features
from arcbase.agents.returns import lambda_returns, n_step_returns, next_state_values
from arcbase.agents.sources import BatchSource, Examples, ReplayBuffer, Rollouts, Transition

__all__ = [
    "Agent",
    "AgentState",
    "BatchSource",
    "Categorical",
    "Conv3x3",
    "Examples",
    "Fraction",
    "Gaussian",
    "Learner",
    "Metrics",
    "Model",
    "ReplayBuffer",
    "Rollouts",
    "Spec",
    "Transition",
    "cell_features",
    "explained_variance",
    "lambda_returns",
    "n_step_returns",
    "next_state_values",
    "random_action",
]
