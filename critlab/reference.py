"""DDPG, TD3 and SAC in plain PyTorch, to read and to subclass. See docs/own-agent.md."""

from critlab.agents.reference.ddpg import DDPG
from critlab.agents.reference.sac import SAC
from critlab.agents.reference.td3 import TD3

__all__ = ["DDPG", "SAC", "TD3"]
