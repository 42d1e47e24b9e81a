# Are the baselines right? Each has the settings of the reference that docs/results.md gives for it,
# and the defaults otherwise. Fixed before any run: the score is the mean evaluation return at the
# step of the reference, and it should be at most one of the reference's deviations below it.
name: baselines
objective: {score: mean_of_max}
methods:
  - {method: DDPG, hidden: [256, 256], batch_size: 100, actor_lr: 1e-3, critic_lr: 1e-3}
  - TD3
  - {method: SAC, hidden: [256, 256], batch_size: 100, actor_lr: 1e-3, critic_lr: 1e-3, alpha: 0.2}
envs: [HalfCheetah-v5]
seeds: 3
base: {total_steps: 52_000, eval_every: 2000}
