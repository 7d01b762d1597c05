# @package _global_
# A vote of programs and painters, on hand-made features. It is search and supervised, not RL.
defaults:
  - override /agent: vote
agent:
  programs:
    beam_width: 10
    views: 6
    stages: 3
  max_painted_side: 6  # Larger tasks are left to the programs.
  even_bits: 8         # A program this long weighs as much as painters that all agree.
  networks:            # Beside the programs, the others of agent=vote add nothing.
    - {painter: arcbase.solvers.painters.networks.PointerNet, l1_weight: 3e-3, symmetries: true}
