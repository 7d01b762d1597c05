# @package _global_
# A sweep of 440 runs: the protocol of JaxARC's draft paper, with the answer shown.
defaults:
  - override /network: arc_shallow_cnn
  - override /reward: balanced
run_dir: outputs/jaxarc_paper
env:
  action:
    operations: [fill, resize, submit]
  canvas: 30
  max_episode_steps: 150
arch:
  total_timesteps: 1e7
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      agent: ppo,dqn,pqn,reinforce
      env.scenario.name: >-
        AGI1-entry,AGI1-easy,AGI1-medium,AGI1-hard,AGI1-tedious,AGI1-multiple_solutions,
        Concept-AboveBelow,Concept-Center,Concept-CleanUp,Concept-CompleteShape,Concept-Copy,
        Concept-Count,Concept-ExtendToBoundary,Concept-ExtractObjects,Concept-FilledNotFilled,
        Concept-HorizontalVertical,Concept-InsideOutside,Concept-MoveToBoundary,Concept-Order,
        Concept-SameDifferent,Concept-TopBottom2D,Concept-TopBottom3D
      arch.seed: range(5)
