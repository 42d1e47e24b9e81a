"""The first stage: a reader for each format, from bytes to tables or logs."""
