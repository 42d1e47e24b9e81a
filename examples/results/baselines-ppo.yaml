# Is PPO right? Its reference is read at 31,000 steps.
name: baselines-ppo
objective: {score: mean_of_max}
methods: [PPO, PPO-LIRPG]
envs: [InvertedPendulum-v5]
seeds: 3
base: {total_steps: 50_000, preset: paper}
