# @package _global_
# Plays the weights of init_from, or with network.pretrained=true the shipped ones.
agent:
  name: frozen
  _target_: arcbase.agents.frozen.Frozen
  rollout_steps: 1
  untrained: false  # If true, it may play random weights, as a control.
arch:
  total_num_envs: 1
  total_timesteps: 1
  num_evaluation: 1
