# Long enough for the car to drive, and no longer. examples/paper/torcs.yaml is the whole study.
name: torcs-short
objective: {score: mean_of_max}
methods: [SAC, SAC-MC]
envs: [critlab/Torcs-v0]
seeds: 3
base: {total_steps: 40_000, preset: torcs, eval_every: 2500, eval_episodes: 2}
