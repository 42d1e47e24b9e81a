"""Snapshots of a researcher's own code: how they are packed, described, stored and unpacked."""
