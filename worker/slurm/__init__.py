"""Training on a Slurm cluster: `critlab slurm`, and what a worker knows of its own job."""
