"""DDPG, TD3, SAC and PPO in plain PyTorch, to read and to subclass. See docs/own-agent.md."""

from critlab.agents.reference.ddpg import DDPG
from critlab.agents.reference.encoders import make_encoder
from critlab.agents.reference.ppo import PPO
from critlab.agents.reference.sac import SAC
from critlab.agents.reference.td3 import TD3

__all__ = ["DDPG", "PPO", "SAC", "TD3", "make_encoder"]
