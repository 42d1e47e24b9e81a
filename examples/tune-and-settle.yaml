# Tunes two methods alike, and then adds seeds until they are told apart, or are within 100 of each
# other. The networks are small and the runs short, so that two cores take some minutes.
name: tune-and-settle
methods: [TD3, TD3-MC]
envs: [Pendulum-v1]
seeds: 4
base:
  total_steps: 4000
  warmup_steps: 500
  learning_starts: 500
  eval_every: 1000
  eval_episodes: 3
  hidden: [64, 64]
tune:
  trials: 4
  seeds: 1
  space: {actor_lr: {low: 1e-4, high: 1e-2, log: true}, tau: [0.005, 0.02]}
settle: {max_seeds: 8, margin: 100}
