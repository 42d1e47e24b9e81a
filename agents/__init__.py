"""The training core: specs in, records out. It knows no SQL, Celery or HTTP."""
