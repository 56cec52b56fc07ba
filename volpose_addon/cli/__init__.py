"""Arguments, terminal output, batches and the cluster."""

from .commands import main

__all__ = ["main"]
