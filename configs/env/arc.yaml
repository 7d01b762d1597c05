defaults:
  - scenario: default
  - _self_

name: arc
action:
  mode: point      # point, bbox or mask
  operations: all  # or a list of names and ids, such as [fill, flood, submit]
  custom: null     # your own, such as [arcbase.envs.arc.custom.gravity]
  use_mask: true   # rule out actions that plainly do nothing
observation_wrappers:
  answer_grid: true  # shows the target, so the score measures control and not reasoning
  input_grid: true
  contextual: true   # other demonstrations of the task
  clipboard: false
  task_index: false  # gives a painter a learned vector per task
  custom: null       # your own, such as [arcbase.envs.arc.custom.changed]
context_pairs: 5  # slots for the demonstrations
canvas: null  # by default the smallest square that holds the scenario
max_episode_steps: null  # by default enough to resize, fill every cell of the canvas and submit,
min_step_limit: 150      # and at least this

test_canvas: 30  # room for an answer to a test input, unless canvas is given

# For training only. Evaluation plays each pair as it is, from its own input.
start_grid: input  # input, empty or random
augmentation:
  symmetries: false  # the eight rotations and mirrors
  colours: false     # permutations of colours 1 to 9
  context: true      # the other demonstrations at random, in place of the first ones in order
task_weights: null   # {task: weight}; a task that is not listed has weight 1
generator:           # for the scenarios Generated-level1, -level2 and -level3
  num_tasks: null    # how many different tasks to train on; null for no end
  primitives: []     # your own, such as [my_module.my_primitive]
