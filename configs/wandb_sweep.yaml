# For `wandb sweep configs/wandb_sweep.yaml`; this is W&B's format, not Hydra's.
# With arch.num_seeds above 1, name the metric mean/accuracy: accuracy is the first seed's alone.
project: arcbase
program: run_experiment.py
method: bayes
run_cap: 20
metric:
  name: accuracy
  goal: maximize
parameters:
  env.scenario.name:
    value: Mini-all
  agent.learning_rate:
    distribution: log_uniform_values
    min: 0.0003
    max: 0.01
  agent.gamma:
    min: 0.0
    max: 0.95
  env.action.use_mask:
    values: [true, false]
command:
  - ${interpreter}
  - ${program}
  - logger.wandb.mode=online
  - ${args_no_hyphens}
