# Figure 7 of the supplement: TD3-MC beside its baseline and both controls.
name: figure-7
methods: [TD3, TD3-MC, TD3+updates, TD3+params]
envs:
  - HalfCheetah-v5
  - Hopper-v5
  - Walker2d-v5
  - Ant-v5
  - critlab/RllabHalfCheetah-v0
  - critlab/RllabAnt-v0
seeds: 5
base: {total_steps: 1e6, preset: paper}
