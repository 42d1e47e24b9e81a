# Is critlab's DDPG worse than Stable-Baselines3's? The seeds, the horizon and the default score were
# fixed before any run. Both sides have the settings of DDPG's reference in docs/results.md.
name: ddpg-gap
code: .
methods:
  - method: DDPG (SB3)
    command: python sb3_ddpg.py --env {env} --seed {seed} --steps {total_steps}
  - {method: DDPG, hidden: [256, 256], eval_every: 4000}
envs: [HalfCheetah-v5]
seeds: 5
base: {total_steps: 52_000}
