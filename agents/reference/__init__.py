"""Algorithms 1-3 of Zhou et al. 2020 in plain autograd. Tests hold the fused learners to them."""
