"""From other tools' log files to runs. docs/import.md gives the rules.

A reader (`formats`) turns a file into logs, and judges nothing. `trainings` says which logs are one
training, `merging` makes its metrics of them, and `labels` gives it a method, a task and a seed.
"""
