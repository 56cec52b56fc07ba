"""From a scan to a finished surface."""
