"""Pure functions from a study's state to what it needs next. They keep nothing in memory."""
