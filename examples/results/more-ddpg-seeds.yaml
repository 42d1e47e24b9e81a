# DDPG's first three seeds fell short of its reference, and no bug was found. This brings it to ten,
# a number that was fixed before the other seven ran.
name: baselines
methods:
  - {method: DDPG, hidden: [256, 256], batch_size: 100, actor_lr: 1e-3, critic_lr: 1e-3}
envs: [HalfCheetah-v5]
seeds: 10
base: {total_steps: 50_000, eval_every: 2500, saturation_penalty: 0}
