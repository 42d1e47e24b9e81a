"""A plain script: random search over linear policies. It reports through `critlab.log`."""

import argparse
from pathlib import Path

import gymnasium as gym
import numpy as np

import critlab

parser = argparse.ArgumentParser()
parser.add_argument("--env", default="Pendulum-v1")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=10_000)
parser.add_argument("--noise", type=float, default=0.5)
parser.add_argument("--checkpoints", type=Path, default=Path("."))
args = parser.parse_args()
env = gym.make(args.env)


def play(weights, seed):
    """One episode's return and length."""
    observation, _ = env.reset(seed=seed)
    total, length, done = 0.0, 0, False
    while not done:
        action = env.action_space.high * np.tanh(weights @ observation)
        observation, reward, terminated, truncated, _ = env.step(action)
        total, length, done = total + reward, length + 1, terminated or truncated
    return total, length


checkpoint = args.checkpoints / "search.npz"
step, weights = 0, np.zeros((env.action_space.shape[0], env.observation_space.shape[0]))
if checkpoint.exists():
    step, weights = (np.load(checkpoint)[name] for name in ("step", "weights"))
    step = int(step)
    print(f"Resuming at step {step}")

while True:
    score = np.mean([play(weights, 10**6 + 100 * args.seed + n)[0] for n in range(5)])
    critlab.log({"eval/return": score}, step)
    print(f"step {step}: return {score:.1f}")
    # Written aside and then renamed, so that a kill never leaves half a checkpoint.
    np.savez(args.checkpoints / "next.npz", step=step, weights=weights)
    (args.checkpoints / "next.npz").replace(checkpoint)
    if step >= args.steps:
        break
    random = np.random.default_rng([args.seed, step])
    rival = weights + args.noise * random.normal(size=weights.shape)
    episode = int(random.integers(10**6))
    (old, old_length), (new, new_length) = play(weights, episode), play(rival, episode)
    step, weights = step + old_length + new_length, rival if new > old else weights
