"""The third stage: which logs are one training, and its metrics, method, task and seed."""
