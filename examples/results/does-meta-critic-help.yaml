# Fixed before any run: the score is each seed's peak evaluation return (mean_of_max), and each
# Meta-Critic method is compared with its baseline, by Welch's test with Holm's correction at 5%.
name: does-meta-critic-help
methods: [DDPG, DDPG-MC, TD3, TD3-MC]
envs: [HalfCheetah-v5]
seeds: 3
base: {total_steps: 30_000}
