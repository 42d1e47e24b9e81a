"""The database, which holds the truth about every run. Functions take an open transaction."""
