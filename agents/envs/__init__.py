"""Tasks. Importing this registers critlab's own with Gymnasium."""

import gymnasium

from critlab.spec.envs import TORCS

for _name in ("RllabHalfCheetah", "RllabAnt"):
    gymnasium.register(f"critlab/{_name}-v0", f"{__name__}.rllab:{_name}", max_episode_steps=1000)
gymnasium.register(TORCS, f"{__name__}.torcs.env:TorcsEnv", max_episode_steps=5000)
