"""The database, which holds the truth about every run. Functions take an open transaction.

Building a statement takes longer than the database takes to run a small one. So those that every
point, poll or claim needs are built once.
"""
