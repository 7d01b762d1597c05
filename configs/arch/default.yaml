# An agent's YAML may set its own sizes over these.
total_num_envs: 128
total_timesteps: 2e5  # per seed, rounded up to whole updates
num_evaluation: 4     # evenly spaced, the last at the end; over 1, step 0 is scored too
seed: 0
num_seeds: 1          # seed, seed + 1, ... side by side
num_devices: null     # by default every device that JAX sees
policy_per_task: false  # if true, environments and steps are counted per task
tasks_at_once: null     # how many of those learn as one batch; by default 1 on a CPU, else what fits
own_size: true          # each of those learns on a canvas of about its task's size
fine_tune_steps: null   # if set, the agent learns only at test time: so many steps on each whole task
num_workers: null       # tasks that are answered at a time; by default one for each core
