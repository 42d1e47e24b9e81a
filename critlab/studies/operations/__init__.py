"""What a caller can do to studies and runs.

An operation takes a connection and the caller, checks what that caller may do, and returns a
typed record. One that changes a study first takes its lock, and only then those of its runs.
"""
