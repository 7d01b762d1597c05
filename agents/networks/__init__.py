"""Networks: a torso reads the observation, and a head scores the actions."""
