# @package _global_
# A vote of programs and painters, on hand-made features. It is search and supervised, not RL.
defaults:
  - override /agent: vote
agent:
  programs:
    beam_width: 10
    views: 6
    stages: 3
    # Each of these is the idea of a particular puzzle, and no task of Mini-dev or AGI1-dev needs it.
    unused: [inside out, twin, the richest, reflected, corner's diagonal, dots on both sides, off centre,
             shortfall, colour with most shapes, in a line, as a line of colours]
  max_painted_side: 6  # Larger tasks are left to the programs.
  even_bits: 8         # A program this long weighs as much as painters that all agree.
  networks:            # Beside the programs, the others of agent=vote add nothing.
    - {painter: arcbase.solvers.painters.networks.PointerNet, l1_weight: 3e-3, symmetries: true}
