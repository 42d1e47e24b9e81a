# Why does the meta-critic fade? Its own metrics say, so the returns do not matter here.
name: why-it-fades
methods: [TD3-MC]
envs: [InvertedDoublePendulum-v5]
seeds: 5
base: {total_steps: 6000, hidden: [64, 64], warmup_steps: 1000, eval_episodes: 1}
grid:
  meta_lr: [1e-3, 1e-4]
