# The paper's experiment, with short runs. Fixed before any run: the score is each seed's peak evaluation
# return. Each meta-learned variant is compared with its baseline on each task, by Welch's test with
# Holm's correction at 5%, and across the three tasks by the overall verdict.
name: the-paper-shortened
objective: {score: mean_of_max}
methods:
  - DDPG
  - DDPG-MC
  - TD3
  - TD3-MC
  - SAC
  - SAC-MC
  - {method: PPO, total_steps: 100_000}
  - {method: PPO-LIRPG, total_steps: 100_000}
envs: [HalfCheetah-v5, Hopper-v5, Walker2d-v5]
seeds: 5
base: {total_steps: 30_000, preset: paper}
