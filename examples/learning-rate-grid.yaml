# meta_lr reaches only TD3-MC, so this is (2 + 2 × 3) groups of three seeds.
name: learning-rate-grid
methods: [TD3, TD3-MC]
envs: [HalfCheetah-v5]
seeds: 3
base: {total_steps: 100_000}
grid:
  actor_lr: [1e-3, 3e-4]
  meta_lr: [1e-3, 1e-4, 1e-5]
