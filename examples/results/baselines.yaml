# Are the baselines right? Each has the settings of the reference that docs/results.md gives for it.
name: baselines
methods:
  - TD3
  - {method: SAC, hidden: [256, 256], batch_size: 100, actor_lr: 1e-3, critic_lr: 1e-3, alpha: 0.2}
  - {method: DDPG, hidden: [256, 256], batch_size: 100, actor_lr: 1e-3, critic_lr: 1e-3}
envs: [HalfCheetah-v5]
seeds: 3
base: {total_steps: 50_000, eval_every: 2500, saturation_penalty: 0}
