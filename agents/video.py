"""Records a policy's first episode: `python -m critlab.agents.video POLICY OUT MODULE...`.

MuJoCo picks its OpenGL backend at import, and a missing one can abort the process. So this
runs as a process of its own, once for each backend that is worth trying.

It never runs a user's code. A policy that needs its class carries the episode's actions instead.
"""

import math
import sys
from pathlib import Path

import gymnasium
import imageio_ffmpeg
import numpy as np

from critlab.agents.envs.task import Task, load_modules
from critlab.agents.streams import episode_seed
from critlab.errors import InvalidInput
from critlab.policy import Array, Policy
from critlab.records import CANNOT_RENDER
from critlab.spec import RunSpec

MAX_FPS, MAX_SECONDS = 25, 20


def record(policy: Policy, path: str) -> None:
    spec = RunSpec.stored(policy.info["spec"])
    probe = Task(spec)
    probe.close()
    if "rgb_array" not in probe.env.metadata.get("render_modes", []):
        raise InvalidInput(f"{spec.env} draws no pictures, so there is nothing to record.")
    task = Task(spec, render_mode="rgb_array")
    if model := getattr(task.env.unwrapped, "model", None):
        # Shadows and reflections take most of a software renderer's time.
        model.vis.quality.shadowsize = model.vis.quality.offsamples = 0
        model.mat_reflectance[:] = 0
    rate = task.env.metadata.get("render_fps", MAX_FPS)
    stride = -(-rate // MAX_FPS)
    observation = task.reset(episode_seed(spec.seed, "evaluation", 0))
    height, width, _ = np.shape(task.env.render())  # type: ignore[arg-type]
    writer = imageio_ffmpeg.write_frames(
        path, (width, height), fps=rate / stride, macro_block_size=2, output_params=["-f", "mp4"]
    )
    writer.send(None)
    for step in range(int(MAX_SECONDS * rate)):
        if step % stride == 0:
            writer.send(np.ascontiguousarray(task.env.render()))
        if policy.agent:
            ended = _replay(task, policy.arrays, step)
        else:
            observation, _, _, ended = task.step(policy(observation))
        if ended:
            break
    writer.close()
    task.close()


def _replay(task: Task, episode: dict[str, Array], step: int) -> bool:
    """Repeat one step of the evaluation, and return whether that was its last."""
    rewards = episode["episode_rewards"]
    _, reward, _, ended = task.step(episode["episode_actions"][step])
    if not math.isclose(reward, rewards[step], rel_tol=1e-3, abs_tol=1e-3):
        cause = f"{task.name} does not repeat the evaluated episode here, from step {step} on."
        fix = "If the machine differs, use `critlab evaluate RUN --code DIR --video FILE`."
        raise InvalidInput(cause, fix)
    return ended or step + 1 == len(rewards)


if __name__ == "__main__":
    try:
        load_modules(sys.argv[3:])
        record(Policy.from_bytes(Path(sys.argv[1]).read_bytes()), sys.argv[2])
    except (InvalidInput, gymnasium.error.DependencyNotInstalled) as error:
        print(error, file=sys.stderr)
        sys.exit(CANNOT_RENDER)
