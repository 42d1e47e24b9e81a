"""The dashboard: its static files, and what its page of a comparison is sent."""
