# @package _global_
defaults:
  - _self_
  - override /network: mlp
  - override /reward: null

env:
  name: jumanji
  id: TSP-v1  # or Knapsack-v1, Maze-v0, or any other without the keys below
  num_cities: 5         # TSP
  num_items: 10         # Knapsack
  total_budget: null    # by default a quarter of num_items, as in Jumanji
  num_rows: 6           # Maze
  num_cols: 6
  constant_maze: false  # one layout, start and target for every episode
  # By default the number of cities, items or cells; for another id its time limit, or else 1,000.
  max_episode_steps: null
  num_instances: 256       # in an evaluation; the same ones for every run
