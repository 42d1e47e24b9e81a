# DDPG's seeds vary the most, so it has ten: a number that was fixed before any of them ran.
name: baselines
objective: {score: mean_of_max}
methods:
  - {method: DDPG, hidden: [256, 256], batch_size: 100, actor_lr: 1e-3, critic_lr: 1e-3}
envs: [HalfCheetah-v5]
seeds: 10
base: {total_steps: 52_000, eval_every: 2000}
