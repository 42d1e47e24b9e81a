# The off-policy methods on both pendulums. README.md has the plan.
name: figures-1-to-4
objective: {score: auc}
methods:
  - DDPG
  - DDPG-MC
  - TD3
  - TD3-MC
  - {method: SAC, total_steps: 20_000}
  - {method: SAC-MC, total_steps: 20_000}
envs: [InvertedPendulum-v5, InvertedDoublePendulum-v5]
seeds: 5
base: {total_steps: 30_000, warmup_steps: 1000, preset: paper}
