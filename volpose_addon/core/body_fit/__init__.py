"""The template fitted to a scan."""
