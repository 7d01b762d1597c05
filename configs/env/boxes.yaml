# ARC with the answer hidden, and every operation on a box.
defaults: [arc, _self_]
action:
  mode: bbox
observation_wrappers:
  answer_grid: false
