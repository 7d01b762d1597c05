# As for a painter, with the task's other demonstrations shown.
defaults:
  - painting
  - _self_
observation_wrappers:
  contextual: true
