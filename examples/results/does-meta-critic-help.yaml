# Fixed before any run: the score is each seed's peak evaluation return (mean_of_max), and the
# comparisons are critlab's default five, by Welch's test with Holm's correction at 5%.
name: does-meta-critic-help
methods: [TD3, TD3-MC, TD3+updates, TD3+params]
envs: [HalfCheetah-v5]
seeds: 5
base: {total_steps: 40_000, preset: paper}
