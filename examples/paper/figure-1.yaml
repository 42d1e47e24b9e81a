# Figure 1 of the supplement: DDPG and DDPG-MC on the tasks whose return has a ceiling.
name: figure-1
methods: [DDPG, DDPG-MC]
envs: [Reacher-v5, InvertedPendulum-v5, InvertedDoublePendulum-v5]
seeds: 5
base: {total_steps: 1e6, preset: paper}
