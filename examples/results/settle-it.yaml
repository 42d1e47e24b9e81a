# Does Meta-Critic help TD3? Fixed before any run: the score is each seed's peak evaluation return,
# seeds are added five at a time up to 20, and a difference under 400 counts as none.
name: settle-it
objective: {score: mean_of_max}
methods: [TD3, TD3-MC]
envs: [HalfCheetah-v5]
seeds: 5
base: {total_steps: 40_000}
settle: {max_seeds: 20, margin: 400}
