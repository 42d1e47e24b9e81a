# Figure 6 of the supplement: DDPG-MC beside its baseline and both controls.
name: figure-6
methods: [DDPG, DDPG-MC, DDPG+updates, DDPG+params]
envs:
  - HalfCheetah-v5
  - Hopper-v5
  - Walker2d-v5
  - Ant-v5
  - critlab/RllabHalfCheetah-v0
  - critlab/RllabAnt-v0
seeds: 5
base: {total_steps: 1e6, preset: paper}
