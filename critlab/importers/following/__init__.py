"""The three stages, applied again and again to the logs that a running script writes."""

from critlab.importers.following.follower import LogFollower

__all__ = ["LogFollower"]
