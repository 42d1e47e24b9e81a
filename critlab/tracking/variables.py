"""How a worker tells a script where its points and files go. Child processes inherit it."""

from pathlib import Path

POINTS_FILE = "CRITLAB_POINTS_FILE"  # gets one line of JSON for each call
FILES_DIR = "CRITLAB_FILES_DIR"  # whatever is put here is kept as a file of the run
RUN = "CRITLAB_RUN"  # JSON: the run's spec, seeds, folder, env_modules, and the worker's python

# On a command's import path, this folder answers `import wandb`.
STAND_INS = Path(__file__).parents[1] / "wandb" / "stand_in"
