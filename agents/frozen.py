"""Plays a policy without learning: that of `init_from`, or a network's shipped weights."""

import flax.linen as nn
from flax import struct

from arcbase.agents.heads.model import make_model
from arcbase.agents.interface import AgentState, Params
from arcbase.agents.learner import Learner
from arcbase.agents.sources import BatchSource, Nothing


class Frozen(Learner):
    """It needs none of a learner's settings."""

    learning_rate: float = struct.field(default=0.0, kw_only=True)
    final_learning_rate_fraction: float = struct.field(default=0.0, kw_only=True)
    max_grad_norm: float = struct.field(default=0.0, kw_only=True)

    @property
    def source(self) -> BatchSource:
        return Nothing()

    @property
    def model(self) -> nn.Module:
        return make_model(self.network, self.spec).for_policy()

    def init(self, params: Params) -> AgentState:
        return AgentState(params)
