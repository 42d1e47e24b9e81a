# critlab's TD3 against RL Zoo's, which runs unchanged, in an environment that the worker builds.
# Start the service with `critlab up --run-code`, and then: critlab submit rl-zoo.yaml
name: rl-zoo
methods:
  - TD3
  - method: RL Zoo TD3
    command: >
      python -m rl_zoo3.train --algo td3 --env {env} --seed {seed} --n-timesteps {total_steps}
      --eval-freq {config.eval_every} --eval-episodes 10
    config: {eval_every: 1000}
    requirements: [rl-zoo3, torch==2.13.0]
envs: [Pendulum-v1]
seeds: 5
base: {total_steps: 20_000, eval_every: 1000, eval_episodes: 10, warmup_steps: 1000}
