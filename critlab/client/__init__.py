"""The Python client."""

from critlab.client.client import Client

__all__ = ["Client"]
