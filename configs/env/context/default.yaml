# With all of these as they are, there is no context: the environment has its defaults.
train:
  contexts: null      # {id: {feature: value}}
  ranges: null        # or {feature: [low, high]},
  num_contexts: null  # sampled once this many times; by default afresh for each episode
evaluation:           # by default the training set
  contexts: null
  ranges: null
  num_contexts: null
seed: 0                 # for sets that are sampled once
selection: round_robin  # or random
hide_context: false
dict_observation_space: false  # {state, context}, in place of one vector
state_context_features: null   # those shown: a list, changing_context_features, or by default all
normalise: true                # by the training set's mean and deviation
noise: 0.0  # in training, each episode's deviation of the set's features, as a share of their values
