# The setting of jaxarc-baselines.
defaults: [default, _self_]
step_penalty: -0.02
