# Two methods on a task of your own, with and without a wrapper, judged by their success rate.
name: with-and-without-noise
code: .
methods: [TD3, SAC]
envs:
  - {env: "point.py:Point", name: Point}
  - {env: "point.py:Point", name: Point-noisy, wrappers: [{"point.py:Noisy": {std: 0.3}}]}
seeds: 5
objective: {metric: eval/success_rate, score: auc}
base: {total_steps: 4000, warmup_steps: 1000, eval_every: 250, hidden: [64, 64]}
