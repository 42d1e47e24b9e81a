"""Found first by a command's `import wandb`. It puts another module in its own place."""

from critlab.wandb.answering import answer

answer()
