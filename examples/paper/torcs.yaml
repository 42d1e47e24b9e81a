# TORCS, with the supplement's learning rates. Workers need `apt-get install torcs`.
name: torcs
methods: [DDPG, DDPG-MC, TD3, TD3-MC, SAC, SAC-MC]
envs: [critlab/Torcs-v0]
seeds: 5
base: {total_steps: 100_000, preset: torcs, eval_episodes: 3}
