# @package _global_
# Our reconstruction of the PPO set-up of jaxarc-baselines, to time our defaults against.
# It keeps our PPO and the settings that we tuned for flat heads.
defaults:
  - override /network: arc_deep_cnn
  - override /reward: balanced
network:
  _target_: arcbase.agents.networks.flat.SeparateCNNs
  raw_colours: true
env:
  scenario:
    name: Mini-all
  action:
    use_mask: false
agent:
  reward_per_cell: false
  symlog_scale: null
arch:
  total_num_envs: 2048
  total_timesteps: 4e6
  num_evaluation: 20
