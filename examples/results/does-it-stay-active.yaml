# Does the meta-critic stay active, without and with its authors' weight decay?
name: does-it-stay-active
objective: {score: mean_of_max}
methods: [DDPG-MC, TD3-MC, SAC-MC]
envs: [HalfCheetah-v5]
seeds: 3
base: {total_steps: 15_000, eval_every: 2500, saturation_penalty: 0}
grid:
  meta_weight_decay: [0, 1e-4]
