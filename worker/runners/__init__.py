"""What a slot starts for a researcher's own code: an `agent`'s trainer, or a `command`."""
