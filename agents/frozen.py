"""Plays a policy without learning: that of `init_from`, or a network's shipped weights."""

from typing import Any

import flax.linen as nn
from flax import struct

from arcbase.agents.heads.model import make_model
from arcbase.agents.interface import AgentState, Params
from arcbase.agents.learner import Learner
from arcbase.agents.sources import BatchSource, Nothing
from arcbase.envs.errors import InputError


class Frozen(Learner):
    """It needs none of a learner's settings."""

    untrained: bool = struct.field(default=False, kw_only=True, pytree_node=False)
    learning_rate: float = struct.field(default=0.0, kw_only=True)
    final_learning_rate_fraction: float = struct.field(default=0.0, kw_only=True)
    max_grad_norm: float = struct.field(default=0.0, kw_only=True)

    @property
    def source(self) -> BatchSource:
        return Nothing()

    @property
    def model(self) -> nn.Module:
        return make_model(self.network, self.spec).for_policy()

    @property
    def has_shipped_weights(self) -> bool:
        return any(getattr(owner, "pretrained", False) for owner in (self, self.network))

    def check_untrained(self) -> None:
        if not (self.has_shipped_weights or self.untrained):
            owners = {"agent": self, "network": self.network}
            keys = [
                f"{key}.pretrained=true" for key, x in owners.items() if hasattr(x, "pretrained")
            ]
            raise InputError(
                "This agent does not learn, and its weights would be random. Set "
                f"{' or '.join(['init_from=RUN', *keys])}, or agent.untrained=true for a control."
            )
        super().check_untrained()

    def describe(self) -> dict[str, Any]:
        is_random = self.untrained and not self.has_shipped_weights
        return super().describe() | ({"untrained": True} if is_random else {})

    def init(self, params: Params) -> AgentState:
        return AgentState(params)
