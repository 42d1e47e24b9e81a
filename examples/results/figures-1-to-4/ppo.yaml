# PPO and PPO-LIRPG, whose policies change only every 2,048 steps. README.md has the plan.
name: figures-1-to-4
objective: {score: auc}
methods: [PPO, PPO-LIRPG]
envs:
  - {env: Reacher-v5, total_steps: 160_000}
  - {env: InvertedPendulum-v5, total_steps: 48_000}
  - {env: InvertedDoublePendulum-v5, total_steps: 120_000}
seeds: 5
base: {eval_every: 4000}
