# Start the service with `critlab up --run-code`, and then: critlab submit study.yaml
# The last method needs `pip install stable-baselines3`.
name: own-method
code: .
methods:
  - TD3
  - {method: TD3-LN, agent: "layer_norm_td3.py:LayerNormTD3"}
  - {method: TD3-LN-MC, agent: "layer_norm_td3.py:LayerNormTD3", variant: mc}
  - method: Random search
    command: >
      python random_search.py --env {env} --seed {seed} --steps {total_steps}
      --noise {config.noise} --checkpoints {checkpoint_dir}
    config: {noise: 0.5}
  - method: SB3 TD3
    command: >
      python sb3_td3.py --env {env} --seed {seed} --steps {total_steps}
      --eval-every {config.eval_every} --checkpoints {checkpoint_dir}
    config: {eval_every: 1000}
envs: [Pendulum-v1]
seeds: 5
base: {total_steps: 15_000, eval_every: 1000, eval_episodes: 5, warmup_steps: 1000, hidden: [64, 64]}
