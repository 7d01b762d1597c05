# Tasks are drawn uniformly, or by env.task_weights.
name: fixed
_target_: arcbase.envs.samplers.TaskSampler
