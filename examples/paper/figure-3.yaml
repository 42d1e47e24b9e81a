# Figure 3 of the supplement: SAC and SAC-MC on the tasks whose return has a ceiling.
name: figure-3
methods: [SAC, SAC-MC]
envs: [Reacher-v5, InvertedPendulum-v5, InvertedDoublePendulum-v5]
seeds: 5
base: {total_steps: 1e6, preset: paper}
