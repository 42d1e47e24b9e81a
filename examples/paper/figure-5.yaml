# Figure 5 of the supplement: PPO and PPO-LIRPG.
name: figure-5
methods: [PPO, PPO-LIRPG]
envs:
  - HalfCheetah-v5
  - Hopper-v5
  - Walker2d-v5
  - Ant-v5
  - critlab/RllabHalfCheetah-v0
  - critlab/RllabAnt-v0
seeds: 5
base: {total_steps: 1e6, preset: paper}
