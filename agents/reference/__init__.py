"""Algorithms 1-3 of Zhou et al. 2020, and PPO, in plain autograd. Tests hold the others to them."""
