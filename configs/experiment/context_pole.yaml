# @package _global_
# A sweep: does seeing the pole's length help on lengths that training never had?
defaults:
  - override /env: cartpole
env:
  context:
    train:
      ranges: {pole_length: [0.25, 1.0]}
    evaluation:
      contexts:
        pole_0.05: {pole_length: 0.05}
        pole_0.1: {pole_length: 0.1}
        pole_2: {pole_length: 2.0}
        pole_4: {pole_length: 4.0}
    state_context_features: changing_context_features
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env.context.hide_context: true,false
