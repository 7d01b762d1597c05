# @package _global_
# The planner: a beam search, guided by a frozen policy. It needs discrete actions.
defaults: [frozen, _self_]

agent:
  name: beam
  _target_: arcbase.agents.planning.beam.BeamSearch
  beam_width: 192  # at most 4,096
  value_weight: 30.0  # of the reward so far and to come, beside the actions' log-probability
  enough_reward: 1.0  # The search stops soon after an episode that earns this.
