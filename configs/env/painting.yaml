# ARC with the answer hidden, and the actions and channels that a painter needs.
defaults: [arc, _self_]
scenario:
  name: Mini-all
action:
  operations: [fill, resize, submit]
observation_wrappers:
  answer_grid: false
  contextual: false
max_episode_steps: 1000  # enough to paint 30 × 30
