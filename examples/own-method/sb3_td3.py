"""A Stable-Baselines3 script that knows nothing of critlab, which reads its TensorBoard log."""

import argparse
from pathlib import Path

import numpy as np
from stable_baselines3 import TD3
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise

parser = argparse.ArgumentParser()
parser.add_argument("--env", default="Pendulum-v1")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=10_000)
parser.add_argument("--eval-every", type=int, default=1000)
parser.add_argument("--checkpoints", type=Path, default=Path("."))
args = parser.parse_args()

env = make_vec_env(args.env, seed=args.seed)
model_file, buffer_file = args.checkpoints / "model.zip", args.checkpoints / "buffer.pkl"
if model_file.exists():
    model = TD3.load(model_file, env)
    model.load_replay_buffer(buffer_file)
    print(f"Resuming at step {model.num_timesteps}")
else:
    size = env.action_space.shape[0]
    model = TD3(
        "MlpPolicy",
        env,
        buffer_size=args.steps,
        learning_starts=min(1000, args.steps // 10),
        action_noise=NormalActionNoise(np.zeros(size), np.full(size, 0.1)),
        policy_kwargs={"net_arch": [64, 64]},
        tensorboard_log="logs",
        seed=args.seed,
    )

evaluation = EvalCallback(make_vec_env(args.env, seed=args.seed + 1000), eval_freq=args.eval_every)
while model.num_timesteps < args.steps:
    model.learn(args.eval_every, evaluation, reset_num_timesteps=False)
    # Written aside and then renamed, so that a kill never leaves half a file.
    for save, file in ((model.save_replay_buffer, buffer_file), (model.save, model_file)):
        save(file.with_stem("next"))
        file.with_stem("next").replace(file)
