"""From a torso's features to a distribution over actions, or to their values."""
