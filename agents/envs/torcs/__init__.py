"""TORCS as a task, driven through the libraries of its stock package."""
