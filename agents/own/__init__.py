"""A user's own class in critlab's training loop. docs/own-agent.md gives its protocol."""
