# @package _global_
defaults:
  - solver
agent:
  name: vote
  _target_: arcbase.solvers.vote.Vote
  left_out: 2          # copies of each member that do not see one demonstration
  mistake_factor: 0.7  # what a copy's weight is multiplied by for each demonstration it gets wrong
  rules: {tries: 6, keep: 16}
  networks:
    - {painter: arcbase.solvers.painters.networks.PointerNet, l1_weight: 5e-3}
    - {painter: arcbase.solvers.painters.networks.PointerNet, l1_weight: 3e-3, symmetries: true}
    - {painter: arcbase.solvers.painters.networks.ColourNet, l1_weight: 2e-3, gradient_steps: 20}
    - {painter: arcbase.solvers.painters.networks.ColourConvNet, learning_rate: 0.02, gradient_steps: 15}
    - {painter: arcbase.solvers.painters.networks.ColourConvNet, learning_rate: 0.02, gradient_steps: 20, symmetries: true}
arch:
  total_timesteps: 10  # updates
