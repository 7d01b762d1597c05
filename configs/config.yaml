defaults:
  - _self_
  - tuned/objective: null
  - sampler: fixed
  - reward: default
  - arch: default
  - network: cells
  - env: arc  # An entry may choose another option for those above it.
  - agent: ppo
  - sizes: null  # arch=gpu puts its sizes here.
  - logger: default
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

env:
  wrappers: null  # a list, innermost first, such as [{_target_: arcbase.envs.Trials, episodes: 4}]

run_dir: null    # a new folder under outputs/; give an old one to resume or extend it
init_from: null  # a run folder whose parameters to start from

evaluation:
  scenario: null  # a name, or {name, path, tasks}; by default the training scenario
  policy: greedy  # greedy or sample
  episodes: 16    # per pair, when sampling
  samples: null   # episodes for each test input, of which the best two are the attempts
  sets: null      # more to score, such as {validation: Mini-dev, test: Mini-untouched}
  best_on: null   # the one of them that chooses the best checkpoint

checkpoint:
  keep: 2                # the latest this many, and the best besides
  interval_seconds: 120  # there is also one at every evaluation

objective: accuracy  # the metric that a search compares

distributed:  # One run on several processes. Under SLURM, the first key is enough.
  num_processes: 1
  process_id: null
  coordinator_address: null  # HOST:PORT of process 0

hydra:  # Hydra makes no folders of its own.
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${sweep_dir:${now:%Y-%m-%d_%H-%M-%S}}
    subdir: .
  job:
    chdir: false
  callbacks:
    sweep:
      _target_: arcbase.experiment.commands.train.StartSweep
  help:
    app_name: arcbase
