# Figure 4 of the supplement: box plots of the max average return on the tasks with a ceiling.
name: figure-4
objective: {score: mean_of_max}
methods: [DDPG, DDPG-MC, TD3, TD3-MC, SAC, SAC-MC, PPO, PPO-LIRPG]
envs: [Reacher-v5, InvertedPendulum-v5, InvertedDoublePendulum-v5]
seeds: 5
base: {total_steps: 1e6, preset: paper}
