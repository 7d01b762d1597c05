# @package _global_
# Test-time RL, on whole tasks: PPO learns from each task's demonstrations, and then answers it.
# It starts from init_from or the shipped weights, as in experiment=rules_policy agent=finetune.
defaults:
  - ppo
  - _self_
  - /tuned/finetune: null

agent:
  name: finetune
  num_minibatches: 1
  learning_rate: 1e-3
arch:
  total_num_envs: 8
  fine_tune_steps: 1024
