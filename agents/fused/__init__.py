"""DDPG, TD3 and SAC, and the meta-critic that plugs into each."""
