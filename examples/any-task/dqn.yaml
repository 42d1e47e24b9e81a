# A DQN of your own against the built-in PPO, on discrete actions.
name: dqn-on-cartpole
code: .
methods:
  - PPO
  - {method: DQN, agent: "dqn.py:DQN", config: {n: 3}}
envs: [CartPole-v1]
seeds: 5
base: {total_steps: 50_000}
