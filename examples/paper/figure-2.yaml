# Figure 2 of the supplement: TD3 and TD3-MC on the tasks whose return has a ceiling.
name: figure-2
methods: [TD3, TD3-MC]
envs: [Reacher-v5, InvertedPendulum-v5, InvertedDoublePendulum-v5]
seeds: 5
base: {total_steps: 1e6, preset: paper}
