"""Readers of other tools' log files. docs/import.md lists what each gives."""
