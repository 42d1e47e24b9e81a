"""Studies: the operations on them, their planners, and who may do what."""
