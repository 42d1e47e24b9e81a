"""The Celery worker: it claims runs under a lease, and supervises their trainer processes."""
