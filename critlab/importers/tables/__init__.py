"""The second stage: what the columns of a table mean."""
