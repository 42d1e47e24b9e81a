"""Records a policy's first episode: `python -m critlab.agents.video POLICY OUT MODULE...`.

MuJoCo picks its OpenGL backend at import, and a missing one can abort the process. So this
runs as a process of its own, once for each backend that is worth trying.

It never runs an agent's code: a policy that needs its class carries the episode's actions instead.
A user's task runs only with `--run-code` at the end, and is found from the working directory.
"""

import math
import sys
import traceback
from pathlib import Path

import gymnasium
import imageio_ffmpeg
import mujoco
import numpy as np

from critlab.agents.envs.task import Task, TaskError, load_modules
from critlab.agents.streams import episode_seed
from critlab.errors import InvalidInput
from critlab.policy import Array, Policy
from critlab.records import CANNOT_RENDER
from critlab.spec import RunSpec
from critlab.spec.tasks import is_reference, is_submitted

MAX_FPS, MAX_SECONDS = 25, 20
SMALLEST_SIDE = 256  # in pixels, up to which a small picture is enlarged


def record(policy: Policy, path: str, run_code: bool = False) -> None:
    spec = RunSpec.stored(policy.info["spec"])
    if is_submitted(spec.model_dump()) and not run_code:  # a policy file may name any module
        fix = "If you trust it, use `critlab evaluate RUN --code DIR --video FILE`."
        raise InvalidInput(f"The task {spec.env} is submitted code, which may not run here.", fix)
    probe = Task(spec)
    probe.close()
    # A user's task may draw without declaring that it does.
    declared = "rgb_array" in probe.env.metadata.get("render_modes", [])
    draws = declared or type(probe.env.unwrapped).render is not gymnasium.Env.render
    task = Task(spec, render=declared or (draws and is_reference(spec.env_id)))
    if isinstance(model := getattr(task.env.unwrapped, "model", None), mujoco.MjModel):
        # Shadows and reflections take most of a software renderer's time.
        model.vis.quality.shadowsize = model.vis.quality.offsamples = 0
        model.mat_reflectance[:] = 0
    rate = task.env.metadata.get("render_fps") or MAX_FPS
    stride = math.ceil(rate / MAX_FPS)
    observation = task.reset(episode_seed(spec.seed, "evaluation", 0))
    height, width, _ = _picture(task, observation).shape
    writer = imageio_ffmpeg.write_frames(
        path, (width, height), fps=rate / stride, macro_block_size=2, output_params=["-f", "mp4"]
    )
    writer.send(None)
    for step in range(int(MAX_SECONDS * rate)):
        if step % stride == 0:
            writer.send(_picture(task, observation))
        if policy.agent:
            observation, ended = _replay(task, policy.arrays, step)
        else:
            observation, _, _, ended = task.step(policy(observation))
        if ended:
            break
    writer.close()
    task.close()


def _picture(task: Task, observation: Array) -> Array:
    """What the task draws, or else the image that the policy sees."""
    if task.env.render_mode == "rgb_array":
        picture = np.asarray(task.guarded("failed in render", task.env.render))
    else:
        picture = observation[-1] if observation.ndim == 4 else observation  # of a stack, the last
        if picture.ndim == 3 and picture.shape[0] < picture.shape[2]:
            picture = picture.transpose(1, 2, 0)
        if picture.ndim == 3 and picture.shape[2] != 3:
            picture = picture[:, :, -1]
    if picture.ndim == 2:
        picture = np.stack([picture] * 3, -1)
    if picture.ndim != 3 or picture.shape[2] not in (3, 4) or picture.dtype != np.uint8:
        fix = "Its render() must give an array of uint8, of shape (height, width, 3)."
        raise InvalidInput(f"{task.name} draws no pictures, so there is nothing to record.", fix)
    zoom = max(1, SMALLEST_SIDE // max(picture.shape[:2]))
    return np.ascontiguousarray(picture[:, :, :3].repeat(zoom, 0).repeat(zoom, 1))


def _replay(task: Task, episode: dict[str, Array], step: int) -> tuple[Array, bool]:
    """Repeat one step of the evaluation. Gives the observation, and whether that was the last."""
    rewards, action = episode["episode_rewards"], episode["episode_actions"][step]
    observation, reward, _, ended = task.step(int(action) if task.spaces.discrete else action)
    if not math.isclose(reward, rewards[step], rel_tol=1e-3, abs_tol=1e-3):
        cause = f"{task.name} does not repeat the evaluated episode here, from step {step} on."
        fix = "If the machine differs, use `critlab evaluate RUN --code DIR --video FILE`."
        raise InvalidInput(cause, fix)
    return observation, ended or step + 1 == len(rewards)


def _is_from_opengl(error: BaseException | None) -> bool:
    """Then the task is not at fault, and another backend may work."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    return any({"mujoco", "OpenGL"}.intersection(Path(each.filename).parts) for each in frames)


if __name__ == "__main__":
    try:
        source, target, *rest = sys.argv[1:]
        load_modules(each for each in rest if each != "--run-code")
        record(Policy.from_bytes(Path(source).read_bytes()), target, "--run-code" in rest)
    except (InvalidInput, TaskError) as error:
        print(error, file=sys.stderr)
        sys.exit(1 if _is_from_opengl(error.__cause__) else CANNOT_RENDER)
