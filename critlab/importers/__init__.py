"""From other tools' log files to runs. docs/import.md gives the rules.

`readers` turn a file into tables or logs, `tables` says what the columns of a table mean, and
`assembly` says which logs are one training and gives it its metrics, method, task and seed.
"""
