"""The shapes of the REST API, other than the specs."""
